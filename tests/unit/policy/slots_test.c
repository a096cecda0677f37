#include "policy/base/timestamp.h"
#include "policy/stagger/slots.h"
#include "testing.h"

static int64_t at(const char *text)
{
    int64_t time_ms = 0;
    assert_true(timestamp_parse(text, &time_ms));
    return time_ms;
}

static void a_start_already_past_moves_to_the_next_cycle(void **state)
{
    (void)state;
    /* A 50-minute cycle starts at 03:30 on this day. */
    struct slot slot = {4, 10, 5 * MINUTE_MS};
    assert_int_equal(at("1970-01-02T03:30:00Z") % (50 * MINUTE_MS), 0);
    static const struct {
        const char *asked, *answer;
        bool open;
    } CASES[] = {
        {"1970-01-02T03:30:00Z", "1970-01-02T03:50:00Z", false},
        {"1970-01-02T03:50:00Z", "1970-01-02T03:50:00Z", true},
        {"1970-01-02T03:54:59Z", "1970-01-02T04:40:00Z", true},
        {"1970-01-02T03:55:00Z", "1970-01-02T04:40:00Z", false},
    };
    for (size_t i = 0; i < ROWS(CASES); i++) {
        assert_string_equal(timestamp_format(slot_next_start(slot, at(CASES[i].asked))).text,
                            CASES[i].answer);
        assert_int_equal(slot_is_open(slot, at(CASES[i].asked)), CASES[i].open);
    }
}

static void slots_are_read_with_any_spacing(void **state)
{
    (void)state;
    struct slot slot;
    assert_true(slot_parse(" 4 / 10 ", &slot));
    assert_true(slot.index == 4 && slot.count == 10);
    static const char *const BAD[] = {"",    "4",    "4/",   "/10",   "10/10",
                                      "0/0", "-1/3", "1/3x", "1.5/3", "1/99999999999"};
    for (size_t i = 0; i < ROWS(BAD); i++)
        assert_false(slot_parse(BAD[i], &slot));
}

static void a_cycle_cannot_overflow(void **state)
{
    (void)state;
    assert_true(slot_is_valid((struct slot){0, 1, 1}));
    assert_false(slot_is_valid((struct slot){0, 1, 0}));
    assert_false(slot_is_valid((struct slot){0, INT64_MAX, INT64_MAX}));
}

static struct slot random_slot(uint64_t *seed)
{
    int64_t count = random_between(seed, 1, 40);
    return (struct slot){random_between(seed, 0, count - 1), count,
                         random_between(seed, 1, 7200) * SECOND_MS};
}

static void the_next_start_is_the_first_aligned_one(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        struct slot slot = random_slot(&seed);
        int64_t now = random_between(&seed, -DAY_MS, 40000 * DAY_MS), start = slot_next_start(slot, now);
        int64_t cycle = slot.count * slot.length_ms;
        assert_true(start >= now && start - now < cycle);
        assert_int_equal((start - slot.index * slot.length_ms) % cycle, 0);
        assert_int_equal(slot_next_start(slot, start), start);
        assert_int_equal(slot_next_start(slot, start + 1), start + cycle);
        assert_true(slot_is_open(slot, start) && slot_is_open(slot, start + slot.length_ms - 1));
        assert_int_equal(slot_is_open(slot, start + slot.length_ms), slot.count == 1);
    }
}

static void exactly_one_slot_is_open_at_any_time(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 5000; i++) {
        struct slot slot = random_slot(&seed);
        int64_t now = random_between(&seed, -DAY_MS, 40000 * DAY_MS), open = 0;
        for (slot.index = 0; slot.index < slot.count; slot.index++)
            open += slot_is_open(slot, now);
        assert_int_equal(open, 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_start_already_past_moves_to_the_next_cycle),
        cmocka_unit_test(slots_are_read_with_any_spacing),
        cmocka_unit_test(a_cycle_cannot_overflow),
        cmocka_unit_test(the_next_start_is_the_first_aligned_one),
        cmocka_unit_test(exactly_one_slot_is_open_at_any_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
