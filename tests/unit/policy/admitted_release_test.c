#include "policy/admission/admitted_release.h"

#include "fixture.h"
#include "policy/base/timestamp.h"
#include "policy/stagger/join.h"

enum { SHOP = 1, ANN, API, OLD, NEW_ONE, LATER };

static struct admitted_release release_of(uint64_t name, size_t workloads)
{
    struct admitted_release release = {name, ANN, .until_ms = MINUTE_MS};
    for (size_t i = 0; i < workloads; i++)
        APPEND(&given.arena, release.workloads, {API + 100 * i, NEW_ONE});
    return release;
}

TEST(a_release_covers_its_own_writes_until_they_are_stored_or_its_time_is_up)
{
    static const struct {
        struct helm_write write;
        int64_t now_ms;
        bool listed, unlisted;
    } CASES[] = {
        {{"", SHOP, ANN, API, OLD, NEW_ONE, false}, 0, true, true},
        {{"", SHOP, ANN, API, OLD, LATER, false}, 0, true, true}, /* a webhook has changed the template */
        {{"", SHOP, ANN, API, NEW_ONE, NEW_ONE, false}, 0, true, true},
        {{"", SHOP, ANN, API, NEW_ONE, LATER, false}, 0, false, true},
        {{"", 0, ANN, API, 0, NEW_ONE, true}, 0, true, true},
        {{"", 0, ANN, API + 1, 0, NEW_ONE, false}, 0, false, false},
        {{"", SHOP, ANN + 1, API, OLD, NEW_ONE, false}, 0, false, false},
        {{"", SHOP + 1, ANN, API, OLD, NEW_ONE, false}, 0, false, false},
        {{"", SHOP, ANN, API, OLD, NEW_ONE, false}, MINUTE_MS, false, false},
        {{"", SHOP, ANN, API, OLD, NEW_ONE, false}, -DAY_MS, false, false},
    };
    for (size_t i = 0; i < ROWS(CASES); i++)
        for (int unlisted = 0; unlisted < 2; unlisted++) {
            struct admitted_release release = release_of(SHOP, !unlisted);
            release.unlisted = unlisted;
            bool covered =
                admitted_release_for(&(admitted_releases){&release, 1, 1}, &CASES[i].write, CASES[i].now_ms);
            assert_row(i, covered ? "yes" : "no",
                       (unlisted ? CASES[i].unlisted : CASES[i].listed) ? "yes" : "no");
        }
}

static void put(admitted_releases *releases, uint64_t name, size_t workloads)
{
    struct admitted_release release = release_of(name, workloads);
    admitted_releases_put(releases, &release, 0, &given.arena);
}

TEST(an_operation_ends_the_one_before_and_the_oldest_make_room)
{
    admitted_releases releases = {0};
    put(&releases, SHOP, 1);
    put(&releases, SHOP, 2);
    assert_int_equal(releases.count, 1);
    put(&releases, SHOP, 0);
    assert_int_equal(releases.count, 0);
    for (uint64_t name = 0; name <= MOST_ADMITTED_RELEASES; name++)
        put(&releases, name, 1);
    assert_int_equal(releases.count, MOST_ADMITTED_RELEASES);
    assert_int_equal(releases.items[releases.count - 1].name, 1);
    put(&releases, 1000, MOST_RELEASE_WORKLOADS / 2);
    put(&releases, 1001, MOST_RELEASE_WORKLOADS / 2);
    assert_int_equal(releases.count, 2);
    put(&releases, 1002, MOST_RELEASE_WORKLOADS);
    assert_true(releases.items[0].unlisted && releases.count == 3);
}

TEST(the_workloads_of_a_release_share_its_place_and_leave_the_interval_alone)
{
    struct stagger_group group = {"g", HOUR_MS, 1, .timeouts = {MINUTE_MS, MINUTE_MS, false}};
    struct queue queue = {0};
    struct rollout record = {{KIND_DEPLOYMENT, "shop", "api"}, 7, .turn = 7};
    assert_int_equal(queue_ask(&queue, &group, &record, DAY_MS, &given.arena).outcome, TURN_STARTS);
    static const char *const NAMES[] = {"api", "web", "web"};
    for (size_t i = 0; i < ROWS(NAMES); i++) {
        struct rollout write = {{KIND_DEPLOYMENT, "shop", NAMES[i]}, (uint64_t)NAMES[i][0], .turn = 7};
        assert_int_equal(queue_join(&queue, &group, &write, DAY_MS + 30 * SECOND_MS, &given.arena).outcome,
                         TURN_SHARED);
    }
    assert_int_equal(queue.started.count, 3);
    assert_int_equal(queue.last_ms, DAY_MS);
    assert_int_equal(queue_running(&queue, DAY_MS + 80 * SECOND_MS), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(a_release_covers_its_own_writes_until_they_are_stored_or_its_time_is_up),
        POLICY_TEST(an_operation_ends_the_one_before_and_the_oldest_make_room),
        POLICY_TEST(the_workloads_of_a_release_share_its_place_and_leave_the_interval_alone),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
