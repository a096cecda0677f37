/* Hooks, and the kinds of change that the webhook lets pass. */
#include "fixture.h"
#include "policy/model/hook.h"
#include "policy/workloads/change.h"

TEST(hooks)
{
    static const struct {
        const char *key, *value, *weight;
        struct hook expected;
    } rows[] = {
        {"other", "pre-install", "3", {0, 0}},
        {"helm.sh/hook", " Pre-Install ,post-upgrade", "-5", {HOOK_PRE_INSTALL | HOOK_POST_UPGRADE, -5}},
        {"helm.sh/hook", "pre-rollback,post-delete", "1.5", {HOOK_RECOVERY, 0}},
        {"helm.sh/hook", "test-success", "99999999999", {HOOK_TEST, 0}},
        {"helm.sh/hook", "pre-install,crd-install", "", {HOOK_NEVER, 0}},
        {"helm.sh/hook", "", "", {HOOK_NEVER, 0}},
        {"argocd.argoproj.io/hook", "PreSync", "3", {HOOK_PRE_INSTALL | HOOK_PRE_UPGRADE, 3}},
        {"argocd.argoproj.io/hook", "Skip", "", {HOOK_NEVER, 0}},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        struct label annotations[] = {{rows[i].key, rows[i].value}, {"helm.sh/hook-weight", rows[i].weight}};
        struct hook hook = hook_of(&(struct metadata){.annotations = {annotations, 2}});
        if (hook.events != rows[i].expected.events || hook.weight != rows[i].expected.weight)
            fail_msg("row %zu: events %#x, weight %d", i, hook.events, hook.weight);
    }
}

TEST(what_starts_pods)
{
    static const struct {
        int32_t replicas, partition, old_partition;
        bool new_template, paused, was_paused, on_delete, rollout, pods;
    } rows[] = {
        {.replicas = 3},
        {.replicas = 2},
        {.replicas = 4, .pods = true},
        {.replicas = 3, .new_template = true, .rollout = true, .pods = true},
        {.replicas = 0, .new_template = true, .rollout = true},
        {.replicas = 3, .new_template = true, .paused = true},
        {.replicas = 3, .was_paused = true, .rollout = true, .pods = true},
        {.replicas = 3, .new_template = true, .on_delete = true},
        {.replicas = 3, .new_template = true, .partition = 3},
        {.replicas = 3, .partition = 1, .old_partition = 2, .rollout = true, .pods = true},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        struct workload *live =
            manifest(rows[i].paused || rows[i].was_paused ? KIND_DEPLOYMENT : KIND_STATEFUL_SET, "api", 3,
                     asking(NULL));
        struct workload *desired = revised(live, rows[i].new_template ? asking(NULL) : NULL);
        live->paused = rows[i].was_paused;
        live->partition = rows[i].old_partition;
        desired->replicas = rows[i].replicas;
        desired->paused = rows[i].paused;
        desired->partition = rows[i].partition;
        desired->strategy = rows[i].on_delete ? STRATEGY_ON_DELETE : STRATEGY_ROLLING;
        struct change change = {desired, live};
        if (change_starts_rollout(change) != rows[i].rollout || change_starts_pods(change) != rows[i].pods)
            fail_msg("row %zu", i);
    }
}

TEST(rollbacks)
{
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", asking(NULL), "");
    struct workload *first = revised(live, NULL);
    roll_out(live, asking(NULL), "n1");
    const struct cluster *cluster = indexed()->cluster;
    assert_true(change_is_rollback(cluster, (struct change){first, live}));
    first->pod.identity.restart = 7;
    assert_true(change_is_rollback(cluster, (struct change){first, live}));
    assert_false(change_is_rollback(cluster, (struct change){live, live}));
    assert_false(change_is_rollback(cluster, (struct change){revised(live, asking(NULL)), live}));
    struct change restart = change_restart(live, &given.arena);
    assert_false(change_is_rollback(cluster, restart));
    assert_true(change_is_rollback(cluster, (struct change){live, restart.desired}));
}

TEST(a_manifest_keeps_what_it_omits)
{
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", asking(NULL), "n1 n1");
    struct workload *written = manifest(KIND_DEPLOYMENT, "api", 1, asking(NULL));
    written->replicas_omitted = true;
    live->pod.identity.restart = 7;
    EXTEND(live->pod.annotation_digests, 7);
    assert_int_equal(change_to(written).desired->replicas, 2);
    assert_false(change_starts_rollout(change_to(written)));
    EXTEND(written->pod.annotation_digests, 8);
    assert_true(change_starts_rollout(change_to(written)));
}

TEST(surge_unavailable_and_degraded)
{
    static const struct {
        int32_t replicas;
        struct pod_count max_surge, max_unavailable;
        int32_t surge, unavailable, least_healthy;
    } rows[] = {
        {3, {25, true}, {25, true}, 1, 0, 3},
        {10, {25, true}, {25, true}, 3, 2, 8},
        {3, {0, false}, {10, true}, 0, 1, 2},
        {2, {1, false}, {5, false}, 1, 2, 1},
        {INT32_MAX, {100, true}, {100, true}, INT32_MAX, INT32_MAX, 1},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        struct workload *api = manifest(KIND_DEPLOYMENT, "api", rows[i].replicas, asking(NULL));
        api->max_surge = rows[i].max_surge;
        api->max_unavailable = rows[i].max_unavailable;
        assert_int_equal(workload_surge(api), rows[i].surge);
        assert_int_equal(workload_unavailable(api), rows[i].unavailable);
        api->status.available = rows[i].least_healthy;
        assert_false(workload_degraded(api));
        api->status.available--;
        assert_true(workload_degraded(api));
    }
    struct workload *set = manifest(KIND_STATEFUL_SET, "db", 3, asking(NULL));
    set->status.available = 2;
    assert_false(workload_degraded(set));
    set->status.available = 1;
    assert_true(workload_degraded(set));
    assert_false(workload_degraded(manifest(KIND_DEPLOYMENT, "api", 0, asking(NULL))));
}

TEST(a_field_that_an_older_api_server_drops_proves_no_stall)
{
    struct node *node = add_node("n1", "cpu=1");
    struct pod_spec *whole = asking("cpu=2"), *keyed = asking("cpu=2");
    whole->pod_requests = whole->containers.items[0].requests;
    struct affinity_term term = term_on(HOST, "app=api");
    EXTEND(term.match_label_keys, "pod-template-hash");
    EXTEND(keyed->anti_affinity, term);
    const struct {
        struct pod_spec *spec;
        int32_t minor;
        enum verdict expected;
    } rows[] = {{whole, 0, VERDICT_STALLS},  {whole, 33, VERDICT_AT_RISK},
                {whole, 34, VERDICT_STALLS}, {keyed, 30, VERDICT_AT_RISK},
                {keyed, 31, VERDICT_STALLS}, {asking("cpu=2"), 30, VERDICT_STALLS}};
    for (size_t i = 0; i < ROWS(rows); i++) {
        node->minor_version = rows[i].minor;
        const struct workload *written = manifest(KIND_DEPLOYMENT, "api", 1, rows[i].spec);
        assert_row(i, verdict_name(judged(written).verdict), verdict_name(rows[i].expected));
        struct change reviewed = {written, NULL};
        assert_int_equal(headroom_judge(&given.evidence, &given.rules, reviewed, &given.arena).verdict,
                         VERDICT_STALLS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(hooks),
        POLICY_TEST(what_starts_pods),
        POLICY_TEST(rollbacks),
        POLICY_TEST(a_manifest_keeps_what_it_omits),
        POLICY_TEST(a_field_that_an_older_api_server_drops_proves_no_stall),
        POLICY_TEST(surge_unavailable_and_degraded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
