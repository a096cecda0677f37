/* DaemonSets: the nodes that they want, their arithmetic, and what they mean for other workloads. */
#include "fixture.h"

#include "policy/headroom/explain/diagnosis.h"

static struct workload *without_surge(struct workload *set)
{
    set->max_surge = (struct pod_count){0};
    set->max_unavailable = (struct pod_count){1, false};
    return set;
}

static struct workload *new_agent(const char *requests)
{
    return without_surge(manifest(KIND_DAEMON_SET, "agent", 0, asking(requests)));
}

static struct workload *running_agent(const char *requests, const char *nodes)
{
    return without_surge(add_running(KIND_DAEMON_SET, "agent", asking(requests), nodes));
}

static void add_nodes(int count, const char *allocatable)
{
    for (int i = 1; i <= count; i++)
        add_node(TEXT("n%d", i), allocatable);
}

TEST(it_wants_the_nodes_whose_taints_it_tolerates)
{
    static const struct {
        const char *taint;
        enum taint_effect effect;
        bool host_network;
        const char *expected;
    } rows[] = {
        {"dedicated", EFFECT_NO_SCHEDULE, false, "fits"},
        {"dedicated", EFFECT_PREFER_NO_SCHEDULE, false, "stalls insufficient-cpu"},
        {"node.kubernetes.io/unschedulable", EFFECT_NO_SCHEDULE, false, "stalls insufficient-cpu"},
        {"node.kubernetes.io/disk-pressure", EFFECT_NO_SCHEDULE, false, "stalls insufficient-cpu"},
        {"node.kubernetes.io/not-ready", EFFECT_NO_SCHEDULE, false, "fits"},
        {"node.kubernetes.io/network-unavailable", EFFECT_NO_SCHEDULE, false, "fits"},
        {"node.kubernetes.io/network-unavailable", EFFECT_NO_SCHEDULE, true, "stalls insufficient-cpu"},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        start_over();
        add_node("roomy", "cpu=1");
        struct node *small = add_node("small", "cpu=50m");
        EXTEND(small->taints, {rows[i].taint, .effect = rows[i].effect});
        struct workload *agent = new_agent("cpu=100m");
        agent->host_network = rows[i].host_network;
        assert_row(i, outcome(judged(agent)), rows[i].expected);
    }
}

TEST(a_node_that_is_down_proves_nothing)
{
    add_node("n1", "cpu=1");
    add_node("n2", "cpu=50m")->ready = false;
    assert_outcome(new_agent("cpu=100m"), "at-risk node-not-ready");
}

TEST(nodes_lose_it_up_to_max_unavailable)
{
    static const struct {
        const char *running;
        struct pod_count unavailable, surge;
        int64_t without, lost;
    } rows[] = {
        {"n1 n2 n3 n4", {1, false}, {0}, 1, 1}, {"n1 n2 n3 n4", {30, true}, {0}, 2, 2},
        {"n1 n2 n3 n4", {9, false}, {0}, 4, 4}, {"n1 n2 n3 n4", {0}, {1, false}, 0, 0},
        {"n1 n2 n3", {1, false}, {0}, 1, 0},    {"n1 n2 n3", {2, false}, {0}, 2, 1},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        start_over();
        add_nodes(4, "cpu=200m");
        struct workload *agent = revised(running_agent("cpu=100m", rows[i].running), asking("cpu=201m"));
        agent->max_unavailable = rows[i].unavailable;
        agent->max_surge = rows[i].surge;
        struct finding finding = judged(agent);
        assert_row(i, outcome(finding), "stalls insufficient-cpu");
        assert_row(i, TEXT("%d %d", (int)finding.stall->daemons.without, (int)finding.stall->daemons.lost),
                   TEXT("%d %d", (int)rows[i].without, (int)rows[i].lost));
    }
}

TEST(a_surge_needs_room_and_quota_beside_the_old_pod)
{
    static const struct {
        const char *node, *quota;
        bool surges;
        const char *expected;
    } rows[] = {
        {"cpu=200m", "requests.cpu=400m", false, "fits"},
        {"cpu=200m", "requests.cpu=399m", false, "stalls quota"},
        {"cpu=300m", "requests.cpu=500m", true, "fits"},
        {"cpu=299m", "requests.cpu=500m", true, "stalls insufficient-cpu"},
        {"cpu=300m", "requests.cpu=499m", true, "stalls quota"},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        start_over();
        add_nodes(2, rows[i].node);
        add_quota("compute", rows[i].quota);
        struct workload *agent = revised(running_agent("cpu=100m", "n1 n2"), asking("cpu=200m"));
        agent->max_surge.value = rows[i].surges;
        assert_row(i, outcome(judged(agent)), rows[i].expected);
    }
}

TEST(a_pending_pod_may_take_the_room_that_its_old_pod_frees)
{
    add_nodes(1, "cpu=300m");
    struct workload *agent = revised(running_agent("cpu=200m", "n1"), asking("cpu=200m"));
    assert_outcome(agent, "fits");
    add_pod("other", NULL, NULL, asking("cpu=200m"))->unschedulable = true;
    assert_outcome(agent, "at-risk pending-pods");
}

TEST(victims_count_only_if_a_controller_would_wait_for_a_node)
{
    static const struct {
        enum kind kind;
        int32_t victim_priority;
        const char *other_node, *expected;
    } rows[] = {
        {KIND_DAEMON_SET, 0, "cpu=1299m", "at-risk displaces-pods"},
        {KIND_DAEMON_SET, 0, "cpu=1300m", "fits"},
        {KIND_DAEMON_SET, -1, "cpu=500m", "fits"},
        {KIND_DEPLOYMENT, 0, "cpu=499m", "at-risk displaces-pods"},
        {KIND_DEPLOYMENT, -1, "cpu=499m", "fits"},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        start_over();
        add_node("n1", "cpu=1");
        add_node("n2", rows[i].other_node);
        struct pod_spec *victim = asking("cpu=800m"), *urgent = asking("cpu=500m");
        victim->priority = rows[i].victim_priority;
        add_running(KIND_DEPLOYMENT, "api", victim, "n1");
        urgent->priority_class = add_priority_class("urgent", 1000)->object.name;
        assert_row(i, outcome(judged(manifest(rows[i].kind, "agent", 1, urgent))), rows[i].expected);
    }
}

static const char *outcome_beside_agent(const struct workload *workload, const struct workload *agent)
{
    struct manifest both[] = {{"Deployment", "shop", "api", .object = &workload->object},
                              {"DaemonSet", "shop", "agent", .object = &agent->object}};
    CLEANUP(arena_free) struct arena scratch = {0};
    struct release release = {.manifests = {both, COUNT_OF(both)}};
    return outcome(
        release_judge(indexed(), &given.rules, &release, &scratch, &given.arena).findings.items[0]);
}

TEST(in_a_release_its_pods_take_room_from_the_others)
{
    add_nodes(2, "cpu=1");
    struct workload *api = manifest(KIND_DEPLOYMENT, "api", 2, asking("cpu=700m"));
    assert_string_equal(outcome_beside_agent(api, new_agent("cpu=300m")), "fits");
    assert_string_equal(outcome_beside_agent(api, new_agent("cpu=301m")), "at-risk daemon-room");
    add_quota("compute", "requests.cpu=1999m");
    assert_string_equal(outcome_beside_agent(api, new_agent("cpu=300m")), "at-risk daemon-room");
}

TEST(in_a_release_the_room_that_it_frees_prevents_a_refusal)
{
    add_nodes(1, "cpu=1");
    struct workload *agent = running_agent("cpu=600m", "n1");
    struct workload *api = manifest(KIND_DEPLOYMENT, "api", 1, asking("cpu=700m"));
    assert_string_equal(outcome_beside_agent(api, agent), "stalls insufficient-cpu");
    assert_string_equal(outcome_beside_agent(api, revised(agent, asking("cpu=100m"))), "at-risk daemon-room");
}

TEST(a_new_daemon_may_bring_the_device_that_its_release_needs)
{
    add_nodes(1, "cpu=1");
    struct workload *api = manifest(KIND_DEPLOYMENT, "api", 1, asking("example.com/gpu=1"));
    assert_string_equal(outcome_beside_agent(api, new_agent("cpu=1m")), "at-risk daemon-room");
    assert_string_equal(outcome_beside_agent(api, running_agent("cpu=1m", "n1")),
                        "stalls insufficient-extended");
}

TEST(a_node_that_is_starting_may_yet_show_its_device)
{
    add_nodes(1, "cpu=1");
    assert_int_equal(judged(new_agent("example.com/gpu=1")).verdict, VERDICT_STALLS);
    given.nodes.items[0]->metadata.labels = labels("karpenter.sh/registered=true");
    assert_int_equal(judged(new_agent("example.com/gpu=1")).verdict, VERDICT_AT_RISK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(it_wants_the_nodes_whose_taints_it_tolerates),
        POLICY_TEST(a_node_that_is_down_proves_nothing),
        POLICY_TEST(nodes_lose_it_up_to_max_unavailable),
        POLICY_TEST(a_surge_needs_room_and_quota_beside_the_old_pod),
        POLICY_TEST(a_pending_pod_may_take_the_room_that_its_old_pod_frees),
        POLICY_TEST(victims_count_only_if_a_controller_would_wait_for_a_node),
        POLICY_TEST(in_a_release_its_pods_take_room_from_the_others),
        POLICY_TEST(in_a_release_the_room_that_it_frees_prevents_a_refusal),
        POLICY_TEST(a_new_daemon_may_bring_the_device_that_its_release_needs),
        POLICY_TEST(a_node_that_is_starting_may_yet_show_its_device),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
