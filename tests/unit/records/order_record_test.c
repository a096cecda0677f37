#include "server/records/order_record.h"

#include "testing.h"

#define DIGESTS(last) "\"000000000000000" last "\",\"fffffffffffffff" last "\","
#define RECORD(rest) "{\"version\":1,\"writes\":[[" DIGESTS("1") DIGESTS("2") DIGESTS("3") rest "]]}"
#define SIXTEEN "0123456789abcdef"

static void the_stored_form_reads_back_unchanged(void **state)
{
    (void)state;
    static const char TEXT[] =
        RECORD("3,true,false,10,11,12,13,\"helm\",[[1,0,4294967295]],[[2,3,0],[4,5,6]]");
    CLEANUP(arena_free) struct arena arena = {0};
    known_writes writes;
    assert_int_equal(order_record_read(TEXT, &writes, &arena), RECORD_READ);
    assert_int_equal(writes.items[0].state, WRITE_SUPERSEDED);
    assert_int_equal(writes.items[0].due_ms, 11);
    assert_int_equal(writes.items[0].edits.items[0].after, UINT32_MAX);
    CLEANUP(buffer_free) struct buffer written = {0};
    order_record_write(&written, &writes);
    assert_string_equal(buffer_text(&written), TEXT);
}

static void anything_else_gives_no_writes(void **state)
{
    (void)state;
    static const char *const DAMAGED[] = {
        "",
        "{\"version\":1}",
        RECORD("0"),
        RECORD("4,true,true,10,11,12,13,\"helm\",[],[]"),
        RECORD("0,true,true,10,99999999999,12,13,\"helm\",[],[]"),
        RECORD("0,true,true,10,11,12,13,\"x" SIXTEEN SIXTEEN SIXTEEN SIXTEEN "\",[],[]"),
        RECORD("0,true,true,10,11,12,13,\"helm\",[]"),
        RECORD("0,true,true,10,11,12,13,\"helm\",[[1,2]],[]"),
        RECORD("0,true,true,10,11,12,13,\"helm\",[],[7]"),
    };
    CLEANUP(arena_free) struct arena arena = {0};
    known_writes writes;
    for (size_t row = 0; row < ROWS(DAMAGED); row++) {
        assert_int_equal(order_record_read(DAMAGED[row], &writes, &arena), RECORD_DAMAGED);
        assert_int_equal(writes.count, 0);
    }
    assert_int_equal(order_record_read("{\"version\":2}", &writes, &arena), RECORD_NEWER);
}

static void the_fullest_record_fits_in_an_annotation(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    const int64_t now_ms = INT64_C(1800000000000);
    struct known_write write = {.answered_ms = now_ms, .due_ms = now_ms, .later = {now_ms, UINT32_MAX}};
    memset(write.later.manager, 'm', ORDER_LONGEST_MANAGER);
    struct field_edit edit = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
    while (write.edits.count < ORDER_MOST_EDITS)
        APPEND(&arena, write.edits, edit);
    write.later_edits = write.edits;
    known_writes writes = {0};
    while (writes.count < ORDER_MOST_WRITES)
        APPEND(&arena, writes, write);
    CLEANUP(buffer_free) struct buffer written = {0};
    order_record_write(&written, &writes);
    assert_true(strlen(buffer_text(&written)) < (size_t)250 * 1024);
    assert_int_equal(order_record_read(buffer_text(&written), &writes, &arena), RECORD_READ);
    assert_int_equal(writes.count, ORDER_MOST_WRITES);
    assert_int_equal(writes.items[0].edits.count, ORDER_MOST_EDITS);
    assert_true(writes.items[ORDER_MOST_WRITES - 1].follows);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_reads_back_unchanged),
        cmocka_unit_test(anything_else_gives_no_writes),
        cmocka_unit_test(the_fullest_record_fits_in_an_annotation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
