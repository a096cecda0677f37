#include "server/records/record.h"

#include "server/records/starts_record.h"
#include "testing.h"

static const struct record_type NUMBERED = {"key", .version = 2}, NAMED = {"key", .schema = "berth.x.v1"};

static void only_its_own_version_opens(void **state)
{
    (void)state;
    static const struct {
        const struct record_type *type;
        const char *text;
        enum record_state expected;
    } CASES[] = {
        {&NUMBERED, "{\"version\":2}", RECORD_READ},
        {&NUMBERED, "{\"version\":3}", RECORD_NEWER},
        {&NUMBERED, "{\"version\":1}", RECORD_DAMAGED},
        {&NUMBERED, "{\"version\":\"2\"}", RECORD_DAMAGED},
        {&NUMBERED, "{", RECORD_DAMAGED},
        {&NAMED, "{\"schema\":\"berth.x.v1\"}", RECORD_READ},
        {&NAMED, "{\"schema\":\"berth.x.v2\"}", RECORD_DAMAGED},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t row = 0; row < ROWS(CASES); row++) {
        struct record_reader reader = record_open(CASES[row].type, CASES[row].text, &arena);
        assert_int_equal(record_state_of(&reader), CASES[row].expected);
        assert_int_equal(reader.root != NULL, CASES[row].expected == RECORD_READ);
        assert_true(reader.root || *reader.error.text);
    }
}

#define START(time)                                                                                          \
    "{\"group\":\"data\",\"namespace\":\"shop\",\"pod\":\"db-0\",\"timeMs\":" time                           \
    ",\"intervalMs\":2,\"holdMs\":3}"

static void starts_keep_their_released_form_and_count_from_their_latest_possible_time(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    paced_starts starts =
        starts_record_read(&POD_STARTS, "[" START("1") ",{}," START("15000") "]", 20000, &arena);
    CLEANUP(buffer_free) struct buffer written = {0};
    starts_record_write(&written, &POD_STARTS, starts);
    assert_string_equal(buffer_text(&written), "[" START("20000") "," START("10001") "]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_its_own_version_opens),
        cmocka_unit_test(starts_keep_their_released_form_and_count_from_their_latest_possible_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
