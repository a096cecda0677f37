#include "server/codec/report.h"

#include "testing.h"

static void a_report_has_its_promised_fields(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct workload workload = {.object = {KIND_DEPLOYMENT, "shop", "a\"pi"}};
    struct extended_units gpu = {"example.com/gpu", 2};
    struct finding finding = {
        &workload,
        .verdict = VERDICT_STALLS,
        .cause = CAUSE_QUOTA,
        .forecast = FORECAST_STALLS,
        .summary = "It stalls.",
        .new_pods = 3,
        .refused = true,
        .needed = {.core = {100, INT64_C(1) << 55, 0, 1}, .extended = {&gpu, 1}},
    };
    APPEND(&arena, finding.reasons, "no room");
    APPEND(
        &arena, finding.fixes,
        (struct fix){FIX_FREE, .message = "free 35m", .resource = "cpu", .node = "node-1", .value = "35m"});
    struct report report = {.verdict = VERDICT_STALLS,
                            .dated = true,
                            .taken_ms = 86400000,
                            .age_ms = 2999,
                            .totals = {.free = {65, 1024, 0, 7}, .pending = {10, 20, 0, 1}}};
    APPEND(&arena, report.hook_order, "migrate");

    CLEANUP(buffer_free) struct buffer out = {0};
    struct writer writer = {.out = &out};
    report_begin(&writer);
    report_add(&writer, &finding);
    report_end(&writer, &report);
    assert_string_equal(
        buffer_text(&out),
        "{\"schema\":\"berth.report.v1\",\"workloads\":[{\"kind\":\"Deployment\",\"namespace\":\"shop\","
        "\"name\":\"a\\\"pi\",\"verdict\":\"stalls\",\"forecast\":\"stalls\",\"refused\":true,\"cause\":"
        "\"quota\","
        "\"summary\":\"It stalls.\",\"newPods\":3,\"needed\":{\"cpuMillicores\":100,"
        "\"memoryBytes\":36028797018963968,\"ephemeralStorageBytes\":0,\"pods\":1,"
        "\"extended\":{\"example.com/gpu\":2}},\"reasons\":[\"no room\"],\"notes\":[],"
        "\"fixes\":[{\"type\":\"free\",\"message\":\"free 35m\",\"resource\":\"cpu\",\"node\":\"node-1\","
        "\"value\":\"35m\"}]}],\"operation\":null,\"hookOrder\":[\"migrate\"],"
        "\"evidence\":{\"time\":\"1970-01-02T00:00:00Z\",\"ageSeconds\":2},"
        "\"free\":{\"cpuMillicores\":65,\"memoryBytes\":1024,\"ephemeralStorageBytes\":0,\"pods\":7},"
        "\"pendingDemand\":{\"cpuMillicores\":10,\"memoryBytes\":20,\"ephemeralStorageBytes\":0,\"pods\":1},"
        "\"reasons\":[],\"notes\":[],\"verdict\":\"stalls\",\"forecast\":null,\"ok\":false}\n");
}

static void undated_evidence_is_null_rather_than_fresh(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer out = {0};
    struct writer writer = {.out = &out};
    report_begin(&writer);
    report_end(&writer, &(struct report){.ok = true});
    assert_contains(buffer_text(&out), "\"evidence\":{\"time\":null,\"ageSeconds\":null}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_report_has_its_promised_fields),
        cmocka_unit_test(undated_evidence_is_null_rather_than_fresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
