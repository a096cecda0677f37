#include "policy/admission/override.h"

#include "policy/base/timestamp.h"
#include "testing.h"

static int64_t now(void)
{
    int64_t now_ms = 0;
    assert_true(timestamp_parse("2027-01-05T09:30:20Z", &now_ms));
    return now_ms;
}

static void an_override_lasts_at_most_a_day(void **state)
{
    (void)state;
    static const struct {
        const char *until;
        enum override_state state;
        const char *words;
    } CASES[] = {
        {"2027-01-05T09:30:21Z", OVERRIDE_ACTIVE, "2027-01-05T09:30:21Z"},
        {"2027-01-06T11:30:20+02:00", OVERRIDE_ACTIVE, "2027-01-06T09:30:20Z"},
        {"2027-01-06T09:30:21Z", OVERRIDE_INVALID, "more than 24h ahead"},
        {"2027-01-05T09:30:20Z", OVERRIDE_EXPIRED, "has passed"},
        {"tomorrow", OVERRIDE_INVALID, "on the namespace is ignored: \"tomorrow\" is not an RFC 3339 time"},
        {"", OVERRIDE_INVALID, "\"\" is not"},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t i = 0; i < ROWS(CASES); i++) {
        struct label annotation = {"berth/overrideUntil", CASES[i].until};
        struct override override = override_read((label_set){&annotation, 1}, "namespace", now(), &arena);
        assert_int_equal(override.state, CASES[i].state);
        assert_contains(override.state == OVERRIDE_ACTIVE ? override.until : override.complaint,
                        CASES[i].words);
    }
    assert_int_equal(override_read((label_set){0}, "namespace", now(), &arena).state, OVERRIDE_ABSENT);
}

static void the_offered_command_lasts_an_hour(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    assert_string_equal(
        override_command("shop", now(), &arena),
        "kubectl annotate --overwrite namespace shop berth/overrideUntil=2027-01-05T10:30:00Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_override_lasts_at_most_a_day),
        cmocka_unit_test(the_offered_command_lasts_an_hour),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
