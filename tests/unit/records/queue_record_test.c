#include "server/records/queue_record.h"

#include "testing.h"

#define HEAD                                                                                                 \
    "{\"version\":1,\"group\":\"data\",\"intervalMs\":1,\"maxConcurrent\":2,\"lastMs\":3,\"typicalMs\":4,"   \
    "\"overflowed\":5,"
#define DIGEST "\"ffffffffffffffff\""
#define STARTED(kind)                                                                                        \
    "[\"" kind "\",\"shop\",\"api\",6,\"0000000000000007\",\"0000000000000008\"," DIGEST ",9,10,true,false]"
#define RECORD(started, waiting) HEAD "\"started\":[" started "],\"waiting\":[" waiting "]}"

static void the_stored_form_reads_back_unchanged(void **state)
{
    (void)state;
    static const char TEXT[] = RECORD(STARTED("Job"), "[" DIGEST ",11,12,13,2,true]");
    CLEANUP(arena_free) struct arena arena = {0};
    struct queue_record record;
    assert_int_equal(queue_record_read(TEXT, &record, &arena), RECORD_READ);
    assert_int_equal(record.queue.started.items[0].at_ms, 9);
    assert_int_equal(record.queue.waiting.items[0].due_ms, 12);
    CLEANUP(buffer_free) struct buffer written = {0};
    queue_record_write(&written, &record);
    assert_string_equal(buffer_text(&written), TEXT);
}

static void anything_else_gives_an_empty_queue(void **state)
{
    (void)state;
    static const char *const DAMAGED[] = {
        "",
        "[]",
        "{\"version\":1}",
        HEAD,
        RECORD(STARTED("Pod"), ""),
        RECORD("7", ""),
        RECORD(STARTED("Job"), "[]"),
        RECORD("", "[\"ff\",1,2,3,1,false]"),
        RECORD("", "[" DIGEST ",1,2,3,-1,false]"),
        RECORD("", "[" DIGEST ",1e300,2,3,1,false]"),
        RECORD("", "[" DIGEST ",1,99999999999,3,1,false]"),
    };
    CLEANUP(arena_free) struct arena arena = {0};
    struct queue_record record;
    for (size_t row = 0; row < ROWS(DAMAGED); row++) {
        assert_int_equal(queue_record_read(DAMAGED[row], &record, &arena), RECORD_DAMAGED);
        assert_true(!record.queue.last_ms && !record.queue.started.count && !record.queue.waiting.count);
    }
    assert_int_equal(queue_record_read("{\"version\":2}", &record, &arena), RECORD_NEWER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_reads_back_unchanged),
        cmocka_unit_test(anything_else_gives_an_empty_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
