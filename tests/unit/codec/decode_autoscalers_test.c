/* NodePools, and both formats of the cluster autoscaler's status. Neither ever fails to decode. */
#include "decode_fixture.h"

#include "policy/base/timestamp.h"

static const struct autoscaler_status *status_of(const char *quoted, const char *updated)
{
    const char *text = arena_printf(decoding_arena(),
                                    "kind: ConfigMap\nmetadata: {name: x, annotations: {" STATUS_UPDATED_KEY
                                    ": '%s'}}\ndata: {status: \"%s\"}",
                                    updated, quoted);
    struct error error;
    const struct json *document = yaml_object(text);
    assert_int_equal(decode_kind(document), KIND_AUTOSCALER_STATUS);
    const void *status = decode_object(decoding_arena(), KIND_AUTOSCALER_STATUS, document, NULL, &error);
    assert_non_null(status);
    return status;
}

static void both_formats_give_the_same_groups(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {
        "clusterWide: {health: {status: Unhealthy}}\\nnodeGroups:\\n"
        "- {name: a, health: {status: Healthy, cloudProviderTarget: 7, maxSize: 9, lastProbeTime: null,\\n"
        "   nodeCounts: {longUnregistered: 1, registered: {total: 5, notStarted: 2}}}, scaleUp: {status: "
        "Backoff}}\\n"
        "- {name: b, health: {status: Unhealthy, maxSize: 0}}\\n",
        "Cluster-autoscaler status at 2027-01-05:\\nCluster-wide:\\n  Health:      Unhealthy (ready=1 "
        "registered=9)\\n\\n"
        "NodeGroups:\\n  Name:        a\\n  Health:      Healthy (ready=3 unready=0 (resourceUnready=0) "
        "longNotStarted=8 "
        "notStarted=2 longUnregistered=1 registered=5 cloudProviderTarget=7 (minSize=0, maxSize=9))\\n"
        "               LastProbeTime: 2027-01-05\\n  ScaleUp:     Backoff (ready=3 "
        "cloudProviderTarget=7)\\n\\n"
        "  Name:        b\\n  Health:      Unhealthy (ready=0 cloudProviderTarget=0 (minSize=0, "
        "maxSize=0))\\n",
    };
    for (size_t i = 0; i < ROWS(TEXTS); i++) {
        const struct autoscaler_status *status = status_of(TEXTS[i], "1970-01-01 02:00:01.5 +0100 CET");
        assert_int_equal(status->updated_ms, HOUR_MS + 1500);
        assert_int_equal(status->groups.count, 2);
        const struct scaling_group *a = &status->groups.items[0], *b = &status->groups.items[1];
        assert_true(text_equal(a->name, "a") && a->target == 7 && a->max_size == 9);
        assert_true(a->registered == 5 && a->not_started == 2 && a->never_registered == 1);
        assert_true(status->unhealthy && a->backing_off && !a->unhealthy && b->unhealthy && !b->backing_off);
    }
}

static void a_malformed_status_has_no_groups(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {
        "",
        "[",
        "words",
        "nodeGroups: 3",
        "nodeGroups: [{name: a}]",
        "nodeGroups: [{name: a, health: {maxSize: 1}}, {name: b, health: {maxSize: -1}}]",
        "Cluster-wide:\\nName: a\\nHealth: Healthy (minSize=0, maxSize=many)"};
    for (size_t i = 0; i < ROWS(TEXTS); i++) {
        const struct autoscaler_status *status = status_of(TEXTS[i], "some time ago");
        assert_true(status->groups.count == 0 && status->updated_ms == 0);
    }
}

static void a_pool_is_read(void **state)
{
    (void)state;
    const struct node_pool *pool = decoded(
        "NodePool",
        "spec: {weight: 5, replicas: 0, disruption: {consolidateAfter: Never}, template: {spec: "
        "{expireAfter: 2h, "
        "nodeClassRef: {group: cloud.example, kind: NodeClass, name: main}, startupTaints: [{key: k}], "
        "requirements: [{key: cores, operator: Lte, values: ['8']}, {key: family, operator: Exists, "
        "minValues: 2}]}}}, "
        "status: {conditions: [{type: Ready, status: 'False'}]}");
    assert_string_equal(selector_text(&pool->requirements), "cores Lt 9; family Exists");
    assert_string_equal(label_value(pool->labels, "cloud.example/nodeclass"), "main");
    assert_true(pool->weight == 5 && pool->is_static && pool->never_consolidates && pool->not_ready &&
                !pool->malformed);
    assert_true(pool->expire_after_ms == 2 * HOUR_MS && pool->startup_taints.count == 1 &&
                pool->least_values.items[0].count == 2);
}

static void a_malformed_pool_is_kept_as_such(void **state)
{
    (void)state;
    static const char *const SPECS[] = {
        "spec: {}", "spec: {limits: {cpu: lots}, template: {}}",
        "spec: {template: {spec: {requirements: [{key: k, operator: Near, values: [a]}]}}}",
        "spec: {template: {spec: {requirements: [{key: k, operator: Gte, values: [a]}]}}}",
        "spec: {template: {spec: {requirements: [{key: k}]}}}"};
    for (size_t i = 0; i < ROWS(SPECS); i++)
        assert_true(((const struct node_pool *)decoded("NodePool", SPECS[i]))->malformed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_formats_give_the_same_groups),
        cmocka_unit_test(a_malformed_status_has_no_groups),
        cmocka_unit_test(a_pool_is_read),
        cmocka_unit_test(a_malformed_pool_is_kept_as_such),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
