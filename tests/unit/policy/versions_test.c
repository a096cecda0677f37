/* Rules of Kubernetes after 1.34, and others that the test control plane cannot play. */
#include "fixture.h"

static struct node *node;

static void start_on(const char *version)
{
    start_over();
    given.evidence.version = version_parse(version);
    node = add_node("n1", "cpu=2");
}

static struct workload *deployment_of(struct pod_spec *spec)
{
    return manifest(KIND_DEPLOYMENT, "api", 1, spec);
}

TEST(the_kubelets_bound_a_version_that_is_not_known)
{
    start_on(NULL);
    assert_true(evidence_may_run(indexed(), 37));
    node->minor_version = 33;
    assert_int_equal(evidence_least_minor(indexed()), 33);
    assert_true(evidence_may_run(indexed(), 36) && !evidence_may_run(indexed(), 37));
    given.evidence.version = version_parse("v1.35.4-eks-1");
    assert_int_equal(given.evidence.version.patch, 4);
    assert_true(evidence_may_run(indexed(), 35) && !evidence_may_run(indexed(), 36));
}

TEST(tolerations_compare_whole_numbers)
{
    static const struct {
        enum toleration_operator op;
        const char *bound, *taint, *expected;
    } rows[] = {
        {TOLERATE_GREATER, "900", "901", "fits"},
        {TOLERATE_GREATER, "900", "900", "stalls taint"},
        {TOLERATE_LESS, "0", "-1", "fits"},
        {TOLERATE_LESS, "900", "901", "stalls taint"},
        {TOLERATE_LESS, "900", "08", "stalls taint"},
        {TOLERATE_LESS, "900", NULL, "stalls taint"},
        {TOLERATE_GREATER, "1", "99999999999999999999", "stalls taint"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        start_on("v1.35.0");
        struct pod_spec *spec = asking("cpu=1");
        EXTEND(node->taints, {"sla", rows[i].taint, .effect = EFFECT_NO_SCHEDULE});
        EXTEND(spec->tolerations, {"sla", rows[i].bound, .op = rows[i].op});
        assert_row(i, outcome(judged(deployment_of(spec))), rows[i].expected);
    }
}

TEST(pod_level_defaults_refuse_only_if_they_stall_either_way)
{
    static const char *const rows[][4] = {
        /* the version, the pod's limit, a LimitRange's default request */
        {"v1.36.0", "cpu=4", "cpu=100m", "stalls insufficient-cpu"},
        {"v1.37.0", "cpu=4", "cpu=100m", "at-risk feature-gate"},
        {"v1.37.0", "cpu=4", "cpu=3", "stalls insufficient-cpu"},
        {"v1.37.0", "cpu=1", "cpu=100m", "fits"},
        {"v1.37.0", "cpu=1", "cpu=1500m", "stalls limit-range"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        start_on(rows[i][0]);
        add_limit_range("defaults", (struct limit_item){.default_request = amounts(rows[i][2])});
        struct pod_spec *spec = asking(NULL);
        spec->pod_limits = amounts(rows[i][1]);
        assert_row(i, outcome(judged(deployment_of(spec))), rows[i][3]);
    }
}

TEST(a_late_pod_level_limit_may_break_a_quota)
{
    start_on("v1.37.0");
    add_quota("budget", "limits.cpu=500m");
    struct pod_spec *spec = asking_with_limits("cpu=100m", "cpu=100m");
    spec->pod_requests = amounts("cpu=1");
    assert_outcome(deployment_of(spec), "at-risk feature-gate");
    given.evidence.version.minor = 36;
    assert_outcome(deployment_of(spec), "fits");
}

TEST(a_node_must_declare_the_features_that_a_pod_uses)
{
    start_on("v1.36.0");
    struct pod_spec *spec = asking("cpu=1");
    spec->needed_features = FEATURE_RESTART_ALL_CONTAINERS;
    node->declared_features = FEATURE_BIND_MOUNT_OPTIONS;
    assert_outcome(deployment_of(spec), "at-risk node-features");
    node->declared_features |= FEATURE_RESTART_ALL_CONTAINERS;
    assert_outcome(deployment_of(spec), "fits");
}

TEST(unread_device_classes_matter_once_their_gate_is_on_by_default)
{
    start_on("v1.35.0");
    assert_outcome(deployment_of(asking("x.io/gpu=1")), "stalls insufficient-extended");
    assert_outcome(deployment_of(asking("deviceclass.resource.kubernetes.io/gpu=1")), "at-risk device-class");
    given.evidence.version.minor = 36;
    assert_outcome(deployment_of(asking("x.io/gpu=1")), "at-risk device-class");
    assert_outcome(deployment_of(asking("hugepages-2Mi=2Mi")), "stalls insufficient-extended");
    given.evidence.recorded = ALL_KINDS;
    assert_outcome(deployment_of(asking("x.io/gpu=1")), "stalls insufficient-extended");
}

TEST(a_stateful_set_under_recreate_stops_every_old_pod_first)
{
    start_on("v1.37.0");
    struct workload *db =
        revised(add_running(KIND_STATEFUL_SET, "db", asking("cpu=800m"), "n1 n1"), asking("cpu=400m"));
    add_quota("budget", "requests.cpu=1");
    assert_outcome(db, "stalls quota");
    db->strategy = STRATEGY_RECREATE;
    pod_named("db-0")->ready = false;
    assert_outcome(db, "fits");
}

TEST(an_unready_old_pod_blocks_a_parallel_set_in_early_1_35)
{
    static const char *const rows[][2] = {
        {"v1.34.3", "fits"}, {"v1.35.3", "at-risk unready-pod"}, {"v1.35.4", "fits"}, {"v1.37.0", "fits"}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        start_on(rows[i][0]);
        struct workload *db =
            revised(add_running(KIND_STATEFUL_SET, "db", asking("cpu=1m"), "n1 n1"), asking("cpu=2m"));
        db->parallel = true;
        pod_named("db-0")->ready = false;
        assert_row(i, outcome(judged(db)), rows[i][1]);
    }
}

TEST(a_dump_without_priority_classes_has_the_built_in_ones)
{
    start_on(NULL);
    add_pod("other", NULL, "n1", asking("cpu=2"));
    struct pod_spec *spec = asking("cpu=1");
    spec->priority_class = "system-cluster-critical";
    assert_outcome(deployment_of(spec), "fits");
}

TEST(what_berth_cannot_follow_is_at_risk)
{
    start_on("v1.35.0");
    struct workload *job = manifest(KIND_JOB, "migrate", 1, asking("cpu=8"));
    job->managed_by = "example.com/elsewhere";
    assert_outcome(job, "at-risk other-controller");

    struct pod_spec *spec = asking("cpu=1");
    EXTEND(spec->anti_affinity, term_on(HOST, ZONE "=east"));
    assert_outcome(deployment_of(spec), "at-risk pod-labels");

    struct workload *api = deployment_of(asking("cpu=1"));
    node->metadata.labels = labels("kubernetes.io/os=linux");
    api->pod.os = "windows";
    assert_outcome(api, "at-risk node-os");
    api->pod.os = "linux";
    assert_outcome(api, "fits");
    EXTEND(node->taints, {"new", .effect = EFFECT_UNKNOWN});
    assert_outcome(api, "at-risk unknown-field");
}

TEST(an_autoscaled_pod_proves_nothing_of_the_next)
{
    start_on(NULL);
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", asking("cpu=100m"), "n1");
    given.pods.items[0]->autoscaled = true;
    struct finding roomy = judged(revised(live, asking("cpu=100m")));
    assert_string_equal(outcome(roomy), "at-risk autoscaled-pods");
    assert_true(finding_is_routine(&roomy));
    assert_outcome(revised(live, asking("cpu=3")), "at-risk mutated-pods");
    node->cordoned = true;
    assert_outcome(revised(live, asking("cpu=100m")), "stalls cordoned");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(an_autoscaled_pod_proves_nothing_of_the_next),

        POLICY_TEST(the_kubelets_bound_a_version_that_is_not_known),
        POLICY_TEST(tolerations_compare_whole_numbers),
        POLICY_TEST(pod_level_defaults_refuse_only_if_they_stall_either_way),
        POLICY_TEST(a_late_pod_level_limit_may_break_a_quota),
        POLICY_TEST(a_node_must_declare_the_features_that_a_pod_uses),
        POLICY_TEST(unread_device_classes_matter_once_their_gate_is_on_by_default),
        POLICY_TEST(a_stateful_set_under_recreate_stops_every_old_pod_first),
        POLICY_TEST(an_unready_old_pod_blocks_a_parallel_set_in_early_1_35),
        POLICY_TEST(a_dump_without_priority_classes_has_the_built_in_ones),
        POLICY_TEST(what_berth_cannot_follow_is_at_risk),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
