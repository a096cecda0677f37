#include "testing.h"

#include "server/base/clock.h"
#include "server/cache/cache.h"
#include "server/cache/snapshot_redact.h"
#include "server/codec/decode.h"

static struct cache *load(const char *annotations, struct error *error)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *text = arena_printf(&arena,
                                    "items: [{kind: Node, metadata: {name: a}}, {kind: Widget}]\n"
                                    "kind: List\nmetadata: {annotations: {%s}}",
                                    annotations);
    return cache_load(test_text_file("snapshot.yaml", text).text, error);
}

static struct cache_view view_of(const char *annotations)
{
    struct error error;
    struct cache *cache = load(annotations, &error);
    assert_non_null(cache);
    struct cache_view view;
    cache_read(cache, DEFAULT_AGE_LIMITS, &view);
    assert_int_equal(view.evidence.cluster->nodes.count, 1);
    assert_false(view.evidence.live);
    cache_release(cache);
    cache_free(cache);
    return view;
}

static struct cache_view view_aged(int64_t minutes)
{
    CLEANUP(arena_free) struct arena arena = {0};
    return view_of(arena_printf(&arena, "berth/takenAt: '%s'",
                                timestamp_format(clock_now_ms() - minutes * MINUTE_MS).text));
}

static void only_a_dated_snapshot_expires(void **state)
{
    (void)state;
    assert_false(view_of("").dated);
    assert_null(view_of("").evidence.unusable);
    assert_null(view_aged(10).evidence.unusable);
    assert_int_equal(view_aged(10).age_ms / MINUTE_MS, 10);
    assert_int_equal(view_aged(-1).age_ms, 0);
    assert_contains(view_aged(16).why_unusable.text, "too old: it was taken 16m");
    assert_contains(view_aged(-60).why_unusable.text, "is in the future");
}

static void unreadable_kinds_carry_over(void **state)
{
    (void)state;
    struct cache_view view = view_of("berth/unreadableKinds: 'PersistentVolumeClaim, Job,Later'");
    assert_int_equal(view.evidence.unreadable, KIND_BIT(KIND_CLAIM) | KIND_BIT(KIND_JOB));
    assert_null(view.evidence.unusable);
    assert_contains(view_of("berth/unreadableKinds: Pod").why_unusable.text, "pods are unreadable");
}

static void a_bad_snapshot_is_explained(void **state)
{
    (void)state;
    struct error error;
    assert_null(load("berth/takenAt: noon", &error));
    assert_contains(error.text, "berth/takenAt: \"noon\" is not a time");
    assert_null(load("berth/schema: berth.snapshot.v2", &error));
    assert_contains(error.text, "this version reads berth.snapshot.v1");
    assert_null(cache_load(test_text_file("empty.yaml", "# nothing\n").text, &error));
    assert_contains(error.text, "empty.yaml: the snapshot is empty");
}

static void no_copy_of_an_environment_value_is_written(void **state)
{
    (void)state;
    static const char POD[] =
        "{\"metadata\":{\"managedFields\":[\"hunter2\"],\"annotations\":{\"berth/awake\":\"kept1\","
        "\"meta.helm.sh/release-name\":\"kept2\",\"kapp.k14s.io/original\":\"hunter2\",\"berth\":\"hunter2\","
        "\"notk8s.io/x\":\"hunter2\",\"kubernetes.io/change-cause\":\"hunter2\","
        "\"kubectl.kubernetes.io/last-applied-configuration\":\"hunter2\"}},"
        "\"spec\":{\"tolerations\":[{\"value\":\"kept3\"}],\"template\":{\"metadata\":{\"annotations\":{"
        "\"a\":"
        "\"kept4\"}}},\"ephemeralContainers\":[{\"env\":[{\"name\":\"kept5\",\"value\":\"hunter2\"}]}]},"
        "\"status\":{\"containerStatuses\":[{\"lastState\":{\"terminated\":{\"message\":\"hunter2\"}}}]}}";
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer out = {0};
    struct error error;
    const struct json *pod = json_parse(&arena, POD, strlen(POD), &error);
    snapshot_redact(&(struct writer){.out = &out}, KIND_POD, pod);
    assert_null(strstr(buffer_text(&out), "hunter2"));
    assert_contains(buffer_text(&out), env_value_digest("hunter2").text);
    for (int kept = 1; kept <= 5; kept++)
        assert_contains(buffer_text(&out), arena_printf(&arena, "kept%d", kept));
    assert_false(snapshot_includes(KIND_CONTROLLER_REVISION, pod));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_a_dated_snapshot_expires),
        cmocka_unit_test(unreadable_kinds_carry_over),
        cmocka_unit_test(a_bad_snapshot_is_explained),
        cmocka_unit_test(no_copy_of_an_environment_value_is_written),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
