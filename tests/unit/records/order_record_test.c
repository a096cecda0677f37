#include "server/records/order_record.h"

#include "testing.h"

#define DIGESTS(last) "\"000000000000000" last "\",\"fffffffffffffff" last "\","
#define RECORD(rest)                                                                                         \
    "{\"version\":1,\"writes\":[[" DIGESTS("1") DIGESTS("2") DIGESTS("3") DIGESTS("4")                       \
        DIGESTS("5") "\"0000000000000006\"," rest "]"                                                        \
                     "]"                                                                                     \
                     "}"
#define SIXTEEN "0123456789abcdef"

static void the_stored_form_reads_back_unchanged(void **state)
{
    (void)state;
    static const char TEXT[] = RECORD("3,true,10,11,12,13,\"helm\"");
    CLEANUP(arena_free) struct arena arena = {0};
    known_writes writes;
    assert_int_equal(order_record_read(TEXT, &writes, &arena), RECORD_READ);
    assert_int_equal(writes.items[0].state, WRITE_SUPERSEDED);
    assert_int_equal(writes.items[0].due_ms, 11);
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
        RECORD("4,true,10,11,12,13,\"helm\""),
        RECORD("0,true,10,99999999999,12,13,\"helm\""),
        RECORD("0,true,10,11,12,13,\"x" SIXTEEN SIXTEEN SIXTEEN SIXTEEN "\""),
    };
    CLEANUP(arena_free) struct arena arena = {0};
    known_writes writes;
    for (size_t row = 0; row < ROWS(DAMAGED); row++) {
        assert_int_equal(order_record_read(DAMAGED[row], &writes, &arena), RECORD_DAMAGED);
        assert_int_equal(writes.count, 0);
    }
    assert_int_equal(order_record_read("{\"version\":2}", &writes, &arena), RECORD_NEWER);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_stored_form_reads_back_unchanged),
        cmocka_unit_test(anything_else_gives_no_writes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
