/* The cluster autoscaler and its kin: how they are found, and what their groups make likely. */
#include "supply_fixture.h"

static struct pod_spec *spec;

static struct autoscaler_status *add_status(void)
{
    struct autoscaler_status *status =
        ADD(autoscaler_status, KIND_AUTOSCALER_STATUS, "cluster-autoscaler-status");
    status->updated_ms = NOW_MS;
    return status;
}

static struct node *add_full_node(const char *name, const char *allocatable)
{
    add_pod("other", NULL, name, asking(allocatable));
    return add_node(name, allocatable);
}

#define ONE_NODE .registered = 1, .target = 1

TEST(the_state_of_a_group)
{
    static const struct {
        struct scaling_group group;
        const char *expected, *words;
    } TABLE[] = {
        {{ONE_NODE, .max_size = 5},
         WILL_COME,
         "will probably add about 2 nodes for it from node group small"},
        {{ONE_NODE, .max_size = 2}, UNLIKELY, "raise the maximum size of node group small to 3"},
        {{ONE_NODE, .max_size = 1}, UNLIKELY, "node group small has a maximum size of 1, and has 1 now"},
        {{.registered = 1, .target = 3, .max_size = 3}, WILL_COME, "that are on their way"},
        {{.registered = 1, .never_registered = 2, .target = 3, .max_size = 3}, UNLIKELY, "maximum size of 3"},
        {{ONE_NODE, .max_size = 5, .backing_off = true, .error = "no {0}"},
         UNLIKELY,
         "failed scale-up: no {0}"},
        {{ONE_NODE, .max_size = 5, .unhealthy = true}, UNLIKELY, "so many nodes are not Ready"},
    };
    for (size_t i = 0; i < ROWS(TABLE); i++) {
        struct workload *api = crowded(3, "cpu=1", &spec);
        add_full_node("small-x1", "cpu=2");
        struct scaling_group group = TABLE[i].group;
        group.name = "small";
        struct autoscaler_status *status = add_status();
        EXTEND(status->groups, group);
        assert_row(i, answer(api), TABLE[i].expected);
        assert_contains(said(api), TABLE[i].words);
    }
}

/* Only the large group's node would hold the pod, so the answer shows whether the node was matched to it. */
TEST(a_node_is_matched_to_its_group)
{
    static const struct {
        const char *group, *node, *label, *annotation, *expected;
    } TABLE[] = {
        {"aks-large-1234-vmss", "aks-large-1234-vmss00000a", NULL, NULL, WILL_COME},
        {"https://compute.example/zones/a/instanceGroups/gke-c-large-1f-grp", "gke-c-large-1f-x9z1", NULL,
         NULL, WILL_COME},
        {"eks-large-0ac5e2f1-1111-2222-3333-444455556666", "ip-10-0-0-1", "eks.amazonaws.com/nodegroup=large",
         NULL, WILL_COME},
        {"MachineDeployment/prod/large", "vm-7", NULL, CLUSTER_API_MACHINE_KEY "=large-abcde-fghij",
         WILL_COME},
        {"MachineSet/machines/large", "vm-7", NULL, OPENSHIFT_MACHINE_KEY "=machines/large-abcde", WILL_COME},
        {"self-managed", "ip-10-0-0-1", NULL, NULL, MAY_COME},
    };
    for (size_t i = 0; i < ROWS(TABLE); i++) {
        struct workload *api = crowded(1, "cpu=3", &spec);
        struct node *node = add_full_node(TABLE[i].node, "cpu=4");
        node->metadata.labels = labels(TABLE[i].label);
        node->metadata.annotations = labels(TABLE[i].annotation);
        struct autoscaler_status *status = add_status();
        EXTEND(status->groups, {TABLE[i].group, ONE_NODE, .max_size = 5});
        EXTEND(status->groups, {"base", ONE_NODE, .max_size = 1});
        assert_row(i, answer(api), TABLE[i].expected);
    }
}

TEST(a_copy_of_a_member_must_take_the_pod_unless_a_group_has_none)
{
    struct workload *api = crowded(1, "cpu=2", &spec);
    struct node *member = add_full_node("small-x1", "cpu=2");
    struct autoscaler_status *status = add_status();
    EXTEND(status->groups, {"small", ONE_NODE, .max_size = 5});
    EXTEND(member->taints, {"ToBeDeletedByClusterAutoscaler", NULL, EFFECT_NO_SCHEDULE, false});
    assert_string_equal(answer(api), WILL_COME);
    add_priority_class("spare", -11);
    spec->priority_class = "spare";
    assert_contains(said(api), "priority is below -10");
    spec->priority_class = NULL;
    ((struct pod_class *)add_pod("other", NULL, "small-x1", asking("cpu=1m"))->pod_class)->tied_to_node =
        true;
    assert_string_equal(answer(api), UNLIKELY);
    EXTEND(status->groups, {"at-zero", .max_size = 1});
    assert_string_equal(answer(api), MAY_COME);
}

TEST(a_status_goes_stale_and_is_then_forgotten)
{
    struct workload *api = crowded(1, "cpu=1", &spec);
    struct autoscaler_status *status = add_status();
    assert_string_equal(answer(api), MAY_COME);
    status->updated_ms = NOW_MS - 2 * HOUR_MS;
    assert_string_equal(answer(api), UNLIKELY);
    assert_contains(said(api), "has not updated its status for 2h");
    status->updated_ms = NOW_MS - 400 * DAY_MS;
    assert_string_equal(answer(api), NO_ROOM);
}

TEST(its_pod_is_matched_exactly)
{
    static const struct label TABLE[] = {
        {"k8s-app=cluster-autoscaler", MAY_COME},
        {"app.kubernetes.io/name=aws-cluster-autoscaler", MAY_COME},
        {"k8s-app=cluster-autoscaler-operator", NO_ROOM},
        {"k8s-app=kube-dns-autoscaler", NO_ROOM},
        {"monitors=cluster-autoscaler", NO_ROOM},
    };
    for (size_t i = 0; i < ROWS(TABLE); i++) {
        struct workload *api = crowded(1, "cpu=1", &spec);
        add_pod("autoscaler", TABLE[i].key, "fixed", asking(NULL));
        assert_row(i, answer(api), TABLE[i].value);
        given.rules.fixed_nodes = true;
        assert_row(i, answer(api), NO_ROOM);
    }
}

TEST(nodes_show_autoscalers_that_run_elsewhere)
{
    static const struct {
        const char *label, *annotation, *expected, *words;
    } TABLE[] = {
        {NULL, CLUSTER_API_MACHINE_KEY "=m", MAY_COME, "Cluster API"},
        {"eks.amazonaws.com/compute-type=fargate", NULL, MAY_COME, "Fargate"},
        {"cloud.google.com/gke-nodepool=nap-e2-1", NULL, MAY_COME, "auto-provisioning"},
        {NODE_POOL_LABEL "=general", NULL, MAY_COME, "Karpenter"},
        {"eks.amazonaws.com/nodegroup=workers", NULL, NO_ROOM, "Berth found no autoscaler"},
    };
    for (size_t i = 0; i < ROWS(TABLE); i++) {
        struct workload *api = crowded(1, "cpu=1", &spec);
        struct node *node = add_full_node("other", "cpu=1");
        node->metadata.labels = labels(TABLE[i].label);
        node->metadata.annotations = labels(TABLE[i].annotation);
        assert_row(i, answer(api), TABLE[i].expected);
        assert_contains(said(api), TABLE[i].words);
        given.rules.fixed_nodes = true;
        assert_null(strstr(said(api), TABLE[i].words));
    }
}

TEST(fargate_does_not_take_a_workload_that_runs_on_ordinary_nodes)
{
    crowded(1, "cpu=1", &spec);
    add_full_node("fargate-1", "cpu=1")->metadata.labels = labels("eks.amazonaws.com/compute-type=fargate");
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", asking("cpu=100m"), "fixed");
    assert_string_equal(answer(revised(live, spec)), NO_ROOM);
    struct workload *relabelled = revised(live, spec);
    relabelled->pod.labels = labels("app=api,compute=serverless");
    assert_string_equal(answer(relabelled), MAY_COME);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(the_state_of_a_group),
        POLICY_TEST(a_node_is_matched_to_its_group),
        POLICY_TEST(a_copy_of_a_member_must_take_the_pod_unless_a_group_has_none),
        POLICY_TEST(a_status_goes_stale_and_is_then_forgotten),
        POLICY_TEST(its_pod_is_matched_exactly),
        POLICY_TEST(nodes_show_autoscalers_that_run_elsewhere),
        POLICY_TEST(fargate_does_not_take_a_workload_that_runs_on_ordinary_nodes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
