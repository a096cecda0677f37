#include "policy/stagger/queue.h"

#include "policy/base/timestamp.h"
#include "testing.h"

#define START_MS INT64_C(1800000000000)

static const struct cluster NOTHING;

static struct stagger_group group_of(int64_t interval_ms, int64_t limit)
{
    return (struct stagger_group){"g", interval_ms, limit, .timeouts = {2 * MINUTE_MS, 5 * MINUTE_MS, false}};
}

/* A step's change is to the workload of its first letter. A release makes it part of a Helm operation. */
struct step {
    int64_t at_ms;
    const char *change;
    enum turn_outcome outcome;
    int64_t wait_ms;
    uint64_t release;
};

static void play(struct stagger_group group, const struct step *steps)
{
    CLEANUP(arena_free) struct arena arena = {0};
    struct queue queue = {0};
    for (const struct step *step = steps; step->change; step++) {
        uint64_t change = (uint64_t)step->change[0] * 256 + (uint64_t)step->change[1];
        struct rollout rollout = {{KIND_DEPLOYMENT, "shop", arena_text(&arena, step->change, 1)},
                                  .change = change,
                                  .turn = step->release ? step->release : change};
        queue_settle(&queue, &NOTHING, START_MS + step->at_ms);
        struct turn turn = queue_ask(&queue, &group, &rollout, START_MS + step->at_ms, &arena);
        if (turn.outcome != step->outcome || turn.wait_ms != step->wait_ms)
            fail_msg("%s at %lld: outcome %d after %lld ms", step->change, (long long)step->at_ms,
                     turn.outcome, (long long)turn.wait_ms);
    }
}
#define PLAY(group, ...) play(group, (const struct step[]){__VA_ARGS__, {0}})

static void each_waiter_gets_its_own_turn(void **state)
{
    (void)state;
    PLAY(group_of(10000, 0), {0, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_DELAYED, 10000, 0},
         {0, "c", TURN_DELAYED, 20000, 0}, {4000, "b", TURN_DELAYED, 6000, 0},
         {10000, "d", TURN_DELAYED, 20000, 0}, {10000, "b", TURN_STARTS, 0, 0},
         {20000, "c", TURN_STARTS, 0, 0});
}

static void the_interval_counts_from_the_real_start(void **state)
{
    (void)state;
    PLAY(group_of(10000, 0), {0, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_DELAYED, 10000, 0},
         {0, "c", TURN_DELAYED, 20000, 0}, {11700, "b", TURN_STARTS, 0, 0},
         {20000, "c", TURN_DELAYED, 2000, 0}, {22000, "c", TURN_STARTS, 0, 0},
         {31800, "d", TURN_STARTS, 200, 0});
}

static void repeats_claim_one_turn_and_an_unused_turn_expires(void **state)
{
    (void)state;
    PLAY(group_of(10000, 0), {0, "a", TURN_STARTS, 0, 0}, {50, "a", TURN_SHARED, 0, 0},
         {1000, "b", TURN_DELAYED, 9000, 0}, {1000, "b", TURN_DELAYED, 9000, 0},
         {1000, "a2", TURN_DELAYED, 19000, 0}, {20000, "a2", TURN_STARTS, 0, 0});
}

static void an_operation_takes_one_turn_and_the_next_another(void **state)
{
    (void)state;
    PLAY(group_of(60000, 1), {0, "a", TURN_STARTS, 0, 1}, {20000, "b", TURN_SHARED, 0, 1},
         {30000, "a2", TURN_DELAYED, 30000, 1}, {60000, "a2", TURN_STARTS, 0, 1},
         {60000, "b2", TURN_SHARED, 0, 1}, {60000, "b3", TURN_DELAYED, 60000, 0});
}

static void waits_past_the_maximum_are_spread_or_refused(void **state)
{
    (void)state;
    struct stagger_group group = group_of(HOUR_MS, 0);
    PLAY(group, {0, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_DELAYED, 60000, 0},
         {0, "c", TURN_DELAYED, 30000, 0}, {0, "d", TURN_DELAYED, 90000, 0}, {0, "e", TURN_DELAYED, 15000, 0},
         {15000, "e", TURN_OVERFLOW, 0, 0});
    group.timeouts.refuse_overflow = true;
    PLAY(group, {0, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_REFUSED, HOUR_MS, 0},
         {HOUR_MS, "b", TURN_STARTS, 0, 0});
}

static void a_place_is_held_until_its_write_is_given_up_or_times_out(void **state)
{
    (void)state;
    struct stagger_group group = group_of(0, 2);
    PLAY(group, {0, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_STARTS, 0, 0}, {0, "b2", TURN_STARTS, 0, 0},
         {0, "c", TURN_DELAYED, 2000, 0}, {10000, "c", TURN_STARTS, 0, 0});
    group.timeouts.rollout_timeout_ms = 1000;
    PLAY(group, {0, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_STARTS, 0, 0}, {0, "c", TURN_DELAYED, 1000, 0},
         {1000, "c", TURN_STARTS, 0, 0});
}

static void a_time_from_a_wrong_clock_blocks_for_one_interval(void **state)
{
    (void)state;
    PLAY(group_of(10000, 1), {DAY_MS, "a", TURN_STARTS, 0, 0}, {0, "b", TURN_DELAYED, 10000, 0},
         {10000, "b", TURN_STARTS, 0, 0});
}

static void the_state_is_bounded(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct stagger_group group = group_of(1000, 0);
    struct queue queue = {0};
    for (uint64_t i = 0; i < 2000; i++) {
        struct rollout rollout = {
            {KIND_DEPLOYMENT, "shop", arena_printf(&arena, "w%d", (int)i)}, .change = i, .turn = i};
        assert_int_not_equal(queue_ask(&queue, &group, &rollout, START_MS, &arena).outcome, TURN_REFUSED);
    }
    assert_int_equal(queue.waiting.count, QUEUE_MOST_WAITING);
    assert_int_equal(queue.started.count, QUEUE_MOST_STARTED);
    queue_settle(&queue, &NOTHING, START_MS + 3 * MINUTE_MS);
    assert_int_equal(queue.waiting.count + queue.started.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_waiter_gets_its_own_turn),
        cmocka_unit_test(the_interval_counts_from_the_real_start),
        cmocka_unit_test(repeats_claim_one_turn_and_an_unused_turn_expires),
        cmocka_unit_test(an_operation_takes_one_turn_and_the_next_another),
        cmocka_unit_test(waits_past_the_maximum_are_spread_or_refused),
        cmocka_unit_test(a_place_is_held_until_its_write_is_given_up_or_times_out),
        cmocka_unit_test(a_time_from_a_wrong_clock_blocks_for_one_interval),
        cmocka_unit_test(the_state_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
