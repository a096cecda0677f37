/* What `berth why` says of each state of a pod or a workload. */
#include "fixture.h"

#include "policy/why/why.h"

static const struct reported NOTHING_REPORTED;

static const char *sentence(struct why_answer answer)
{
    return TEXT("%s %s. %s", answer.running ? "ok:" : "not ok:", answer.state,
                arena_join(&given.arena, text_list_of(answer.reasons), "; "));
}

static struct why_question question(void)
{
    return (struct why_question){indexed(), &given.rules, &NOTHING_REPORTED, &given.arena};
}

TEST(each_state_of_a_pod)
{
    static const struct {
        const char *node, *request;
        bool ready, terminating, failed, node_down;
        const char *expected;
    } ROWS[] = {
        {"n1", "cpu=1", .ready = true, .expected = "ok: is Ready on node n1. "},
        {"n1", "cpu=1", .ready = true, .node_down = true,
         .expected = "not ok: is not Ready. it is on node n1, which is not Ready"},
        {"gone", "cpu=1", .ready = true,
         .expected = "not ok: is not Ready. it is on node gone, which does not exist"},
        {"n1", "cpu=1", .terminating = true, .node_down = true,
         .expected = "not ok: is not Ready. it is terminating, and is on node n1, which is not Ready"},
        {"n1", "cpu=1", .failed = true,
         .expected = "not ok: has failed. a container ended with an error (see `kubectl logs`)"},
        {NULL, "cpu=1", .terminating = true, .expected = "not ok: is being deleted, and never had a node. "},
        {NULL, "cpu=2",
         .expected =
             "not ok: is Pending. Berth finds room for it now, so the scheduler should place it soon"},
        {NULL, "cpu=3",
         .expected = "not ok: is Pending. its pod needs 3 cpu; "
                     "0/1 nodes fit: 1 insufficient cpu (closest: n1, 2 free)"},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        start_over();
        add_node("n1", "cpu=2")->ready = !ROWS[i].node_down;
        struct pod *pod = add_pod("shop", NULL, ROWS[i].node, asking(ROWS[i].request));
        pod->ready = ROWS[i].ready;
        pod->terminating = ROWS[i].terminating;
        pod->failed = ROWS[i].failed;
        struct why_question asked = question();
        assert_row(i, sentence(why_pod(&asked, pod)), ROWS[i].expected);
    }
}

TEST(a_stateful_set_that_keeps_old_pods_on_purpose)
{
    static const struct {
        enum strategy strategy;
        int32_t partition, updated;
        const char *expected;
    } ROWS[] = {
        {STRATEGY_ROLLING, 1, 2, "ok: has rolled out: 2 of 2 pods updated, 2 available. "},
        {STRATEGY_ROLLING, 1, 1,
         "not ok: has not rolled out: 1 of 2 pods updated, 2 available. "
         "its partition is 1, so the pods below that ordinal keep the old template"},
        {STRATEGY_ON_DELETE, 0, 0,
         "not ok: has not rolled out: 0 of 2 pods updated, 2 available. "
         "its strategy is OnDelete, so an old pod is replaced only when someone deletes it"},
    };
    for (size_t i = 0; i < COUNT_OF(ROWS); i++) {
        start_over();
        add_node("n1", "cpu=2");
        struct workload *set = add_running(KIND_STATEFUL_SET, "db", asking("cpu=1"), "n1 n1");
        set->strategy = ROWS[i].strategy;
        set->partition = ROWS[i].partition;
        set->status.updated = ROWS[i].updated;
        struct why_question asked = question();
        assert_row(i, sentence(why_workload(&asked, set)), ROWS[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(each_state_of_a_pod),
        POLICY_TEST(a_stateful_set_that_keeps_old_pods_on_purpose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
