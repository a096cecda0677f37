/* One rollout: how it ends, what counts as progress, and why it stands still. */
#include "fixture.h"
#include "policy/outcome/stall.h"

enum { STALL_MS = 120000, FAIL_MS = 600000 };
static const struct outcome_rules RULES = {STALL_MS, FAIL_MS};

static const char *words(struct outcome outcome)
{
    if (!outcome.type)
        return "none";
    return TEXT("%s%s%s%s", OUTCOME_NAMES[outcome.type], outcome.cause ? " " : "",
                outcome.cause ? outcome.cause : "", outcome.final ? "." : "");
}

#define COUNTS(observed, all, new, up)                                                                       \
    .status = {.observed_generation = (observed), .replicas = (all), .updated = (new), .available = (up)}
#define NEXT .metadata.generation = 3

TEST(the_next_version_ends_a_rollout_or_carries_it_on)
{
    static const struct {
        enum kind kind;
        struct workload next; /* generation 2 has two replicas */
        const char *expected;
    } TABLE[] = {
        {KIND_DEPLOYMENT, {.replicas = 2, COUNTS(2, 2, 2, 2)}, "completed."},
        {KIND_DEPLOYMENT, {.replicas = 2, COUNTS(1, 2, 2, 2)}, "none"},
        {KIND_DEPLOYMENT, {.replicas = 2, COUNTS(2, 3, 2, 2)}, "none"},
        {KIND_DEPLOYMENT, {.replicas = 2, COUNTS(2, 2, 2, 1)}, "none"},
        {KIND_DEPLOYMENT, {.replicas = 2, .status.failed = true}, "none"},
        {KIND_STATEFUL_SET, {.replicas = 2, COUNTS(2, 2, 1, 2)}, "none"},
        {KIND_STATEFUL_SET, {.replicas = 2, COUNTS(2, 2, 2, 2)}, "completed."},
        {KIND_DEPLOYMENT, {NEXT, .replicas = 5, COUNTS(2, 2, 2, 2)}, "none"},
        {KIND_DEPLOYMENT, {NEXT, .replicas = 1, COUNTS(3, 1, 1, 1)}, "completed."},
        {KIND_DEPLOYMENT, {NEXT, .replicas = 0, COUNTS(3, 0, 0, 0)}, "superseded scaled-to-zero."},
        {KIND_DEPLOYMENT, {NEXT, .replicas = 2, .pod.identity.restart = 1}, "superseded new-template."},
        {KIND_DEPLOYMENT, {NEXT, .replicas = 2, .max_unavailable.value = 1}, "superseded new-strategy."},
        {KIND_STATEFUL_SET, {NEXT, .replicas = 2, .partition = 1}, "superseded new-strategy."},
        {KIND_DEPLOYMENT, {NEXT, .replicas = 2, .paused = true}, "superseded paused."},
        {KIND_DEPLOYMENT, {.metadata = {.generation = 3, .deleting = true}}, "superseded deleted."},
        {KIND_DEPLOYMENT, {.metadata.generation = 1, .pod.identity.body = 9}, "none"},
        {KIND_JOB, {.replicas = 2, COUNTS(2, 2, 2, 2)}, "none"},
        {KIND_JOB, {.replicas = 2, .status.complete = true}, "completed."},
        {KIND_JOB, {.replicas = 2, .status.complete = true, .metadata.deleting = true}, "completed."},
        {KIND_JOB, {.replicas = 2, .status.failed = true}, "failed job-failed."},
    };
    for (size_t i = 0; i < ROWS(TABLE); i++) {
        struct workload first = {
            {TABLE[i].kind, "shop", "api"}, {.uid = "u", .generation = 2}, .replicas = 2};
        struct workload next = TABLE[i].next;
        next.object = first.object;
        next.metadata.generation = next.metadata.generation ? next.metadata.generation : 2;
        struct tracked_rollout tracked = tracked_rollout_begin(NULL, &first, 1);
        struct outcome outcome = tracked_rollout_advance(&tracked, &next, 2);
        assert_row(i, words(outcome), TABLE[i].expected);
        bool carried = outcome.type != OUTCOME_SUPERSEDED && next.metadata.generation == 3;
        assert_int_equal(tracked.generation, 2);
        assert_int_equal(tracked.last_generation, carried ? 3 : 2);
        assert_int_equal(tracked.rescaled, carried);
    }
}

TEST(only_a_new_best_is_progress)
{
    static const struct {
        int32_t all, updated, available;
        bool progress;
    } STEPS[] = {{3, 0, 3, false}, {4, 1, 3, true}, {4, 1, 2, false}, {4, 1, 3, false}, {3, 0, 3, false},
                 {4, 1, 3, false}, {3, 1, 2, true}, {3, 1, 3, true},  {4, 1, 3, false}, {3, 1, 3, false}};
    struct workload version = {{KIND_DEPLOYMENT, "shop", "api"}, {.uid = "u"}, .replicas = 3};
    struct tracked_rollout tracked = tracked_rollout_begin(NULL, &version, 0);
    for (size_t i = 0; i < ROWS(STEPS); i++) {
        version.status = (struct workload_status){
            .replicas = STEPS[i].all, .updated = STEPS[i].updated, .available = STEPS[i].available};
        assert_false(tracked_rollout_advance(&tracked, &version, (int64_t)i + 1).type);
        assert_int_equal(tracked.progressed_ms == (int64_t)i + 1, STEPS[i].progress);
    }
}

static struct tracked_rollout tracked_rollout_of(struct workload *live)
{
    live->metadata.uid = "u";
    return tracked_rollout_begin(NULL, live, 0);
}

static struct outcome look(struct tracked_rollout *tracked, const struct workload *live, int64_t now_ms)
{
    struct outcome_inputs inputs = {indexed(), &given.rules, RULES, now_ms, .arena = &given.arena};
    return stall_check(tracked, live, &inputs);
}

/* Everything that is said of a rollout in twenty minutes in which nothing changes. */
static const char *story(struct workload *live)
{
    struct tracked_rollout tracked = tracked_rollout_of(live);
    text_vector said = {0};
    for (int64_t now_ms; (now_ms = stall_due_ms(&tracked, RULES)) < 2 * (int64_t)FAIL_MS;) {
        struct outcome outcome = look(&tracked, live, now_ms);
        if (outcome.type)
            APPEND(&given.arena, said, TEXT("%s at %ds", words(outcome), (int)(now_ms / 1000)));
    }
    return arena_join(&given.arena, text_list_of(said), ", ");
}

/* shop/api, whose surge pod api-1 is on `where`, and a node with room for one such pod or two. */
static struct workload *surging(const char *node_cpu, const char *where)
{
    start_over();
    add_node("n1", TEXT("cpu=%s", node_cpu));
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", asking("cpu=100m"), "n1");
    roll_out(live, asking("cpu=100m"), where);
    if (!text_equal(where, "x"))
        pod_named("api-1")->unschedulable = text_equal(where, "-");
    return live;
}

TEST(a_stall_needs_time_and_evidence_from_the_cluster)
{
    assert_string_equal(story(surging("165m", "-")), "stalled insufficient-cpu at 120s");
    assert_string_equal(story(surging("1", "-")), "stalled unschedulable at 120s");

    struct workload *live = surging("165m", "-");
    live->status.failed = true;
    assert_string_equal(story(live), "stalled insufficient-cpu at 120s");
    live->status.failed = false;
    pod_named("api-0")->terminating = true;
    assert_string_equal(story(live), "failed no-progress at 600s");
    pod_named("api-0")->terminating = pod_named("api-1")->unschedulable = false;
    assert_string_equal(story(live), "failed no-progress at 600s");

    live = surging("200m", "n1");
    pod_named("api-1")->ready = false;
    assert_string_equal(story(live), "failed no-progress at 600s");
    live->status.failed = true;
    assert_string_equal(story(live), "failed progress-deadline at 90s");
}

TEST(a_pod_that_is_never_created_stalls_only_on_a_limit)
{
    struct workload *live = surging("165m", "x");
    assert_string_equal(story(live), "failed no-progress at 600s");
    live->status.over_quota = true;
    assert_string_equal(story(live), "stalled quota at 120s");
    live = surging("1", "x");
    add_quota("team", "pods=1")->used = amounts("pods=1");
    assert_string_equal(story(live), "stalled quota at 120s");
}

TEST(a_missing_claim_is_no_lack_of_room)
{
    struct workload *live = surging("1", "-");
    struct pod_spec *spec = COPY(struct pod_spec, live->pod.spec);
    EXTEND(spec->claims, "data");
    live->pod.spec = spec;
    assert_string_equal(story(live), "failed no-progress at 600s");
}

TEST(one_look_is_not_enough_and_the_second_explains)
{
    struct workload *live = surging("165m", "-");
    struct tracked_rollout tracked = tracked_rollout_of(live);
    assert_string_equal(words(look(&tracked, live, 2 * (int64_t)STALL_MS)), "none");
    const char *explanation = look(&tracked, live, 3 * (int64_t)STALL_MS).explanation;
    assert_contains(explanation, "Deployment shop/api has made no progress for 6m: ");
    assert_contains(explanation, "request at most 65m cpu");
}

TEST(the_wait_for_a_node_is_a_stall_only_once_it_is_hopeless)
{
    struct workload *live = surging("165m", "-");
    struct node_pool *pool = ADD(node_pool, KIND_NODE_POOL, "general");
    assert_contains(story(live), "stalled needs-new-node at 6");
    pool->not_ready = true;
    assert_string_equal(story(live), "stalled new-node-unlikely at 120s");

    pool->not_ready = false;
    struct tracked_rollout tracked = tracked_rollout_of(live);
    assert_false(look(&tracked, live, STALL_MS).type || look(&tracked, live, STALL_MS + 1).type);
    add_node("n2", "cpu=1");
    assert_false(look(&tracked, live, STALL_MS + 2).type);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(the_wait_for_a_node_is_a_stall_only_once_it_is_hopeless),

        POLICY_TEST(the_next_version_ends_a_rollout_or_carries_it_on),
        POLICY_TEST(only_a_new_best_is_progress),
        POLICY_TEST(a_stall_needs_time_and_evidence_from_the_cluster),
        POLICY_TEST(a_pod_that_is_never_created_stalls_only_on_a_limit),
        POLICY_TEST(a_missing_claim_is_no_lack_of_room),
        POLICY_TEST(one_look_is_not_enough_and_the_second_explains),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
