#include "policy/stagger/gates.h"

#include "policy/base/timestamp.h"
#include "testing.h"

/* A multiple of every cycle used here. */
#define EPOCH (20000 * DAY_MS)
#define TIMEOUT_MS (5 * MINUTE_MS)

static const char *const OUR_GATE[] = {STAGGER_GATE}, *const OTHER_GATE[] = {"example.com/quota"};

/* Namespace shop. The uids `opened` and `failing` give a pod that send state. */
struct shop {
    struct arena arena;
    struct cluster cluster;
    struct namespace_index *in_ns;
    struct namespace_object ns;
    struct stagger_rules rules;
    paced_starts starts;
};

static void shop_free(struct shop *shop)
{
    arena_free(&shop->arena);
}

static struct namespace_index *add_namespace(struct shop *shop, const char *name)
{
    struct namespace_index *in_ns = NEW(&shop->arena, struct namespace_index);
    in_ns->by_owner.arena = &shop->arena;
    for (size_t kind = 0; kind < KIND_COUNT; kind++)
        in_ns->objects[kind].arena = &shop->arena;
    table_put(&shop->cluster.namespaces, name, in_ns);
    return in_ns;
}

static label_set pairs(struct shop *shop, const char *key, const char *value, const char *key2,
                       const char *value2)
{
    VECTOR(struct label) labels = {0};
    if (value)
        APPEND(&shop->arena, labels, {key, value});
    if (value2)
        APPEND(&shop->arena, labels, {key2, value2});
    return (label_set){labels.items, labels.count};
}

static void shop_open(struct shop *shop, const char *interval, const char *limit)
{
    static const struct stagger_group GROUPS[] = {{"fleet", .interval_ms = HOUR_MS}};
    shop->cluster.namespaces.arena = &shop->arena;
    shop->rules = (struct stagger_rules){{.rollout_timeout_ms = TIMEOUT_MS}, {GROUPS, COUNT_OF(GROUPS)}};
    shop->ns.metadata.annotations = pairs(shop, STAGGER_INTERVAL_KEY, interval, STAGGER_LIMIT_KEY, limit);
    table_put(&add_namespace(shop, "")->objects[KIND_NAMESPACE], "shop", &shop->ns);
    shop->in_ns = add_namespace(shop, "shop");
}

static struct workload *add_workload(struct shop *shop, enum kind kind, const char *key, const char *value)
{
    struct workload *workload = NEW(&shop->arena, struct workload);
    workload->object = (struct object){kind, "shop", "db"};
    workload->metadata.annotations = pairs(shop, key, value, NULL, NULL);
    table_put(&shop->in_ns->objects[kind], "db", workload);
    table_put(&shop->in_ns->by_owner, "db", NEW(&shop->arena, struct owner_index));
    return workload;
}

struct made_pod {
    struct pod pod;
    struct pod_class pod_class;
    struct pod_spec spec;
    struct metadata metadata;
    struct pod_group group;
};

/* An owner is always named db. */
static struct made_pod *add_pod(struct shop *shop, const char *name, enum kind owner, int64_t created_ms)
{
    struct made_pod *made = NEW(&shop->arena, struct made_pod);
    made->spec.gates = (text_list){OUR_GATE, 1};
    made->metadata.uid = name;
    made->pod_class =
        (struct pod_class){"shop", .spec = &made->spec, {owner, owner == KIND_OTHER ? NULL : "db"}};
    made->pod = (struct pod){
        {KIND_POD, "shop", name}, &made->pod_class, .gated = &made->metadata, .created_ms = created_ms};
    made->group.pod_class = &made->pod_class;
    APPEND(&shop->arena, made->group.pods, &made->pod);
    APPEND(&shop->arena, shop->cluster.pending, &made->group);
    table_put(&shop->in_ns->objects[KIND_POD], name, &made->pod);
    return made;
}

static void ungate(struct made_pod *made)
{
    made->pod.gated = NULL;
    made->spec.gates.count = 0;
}

static enum send_state send_state(void *context, const struct pod *pod)
{
    (void)context;
    if (text_equal(pod->gated->uid, "opened"))
        return SEND_DONE;
    return text_equal(pod->gated->uid, "failing") ? SEND_BACKING_OFF : SEND_READY;
}

static struct gate_plan plan_at(struct shop *shop, int64_t now_ms)
{
    struct gate_question question = {&shop->cluster, &shop->rules, shop->starts, now_ms, send_state, NULL};
    struct gate_plan plan = gates_plan(&question, &shop->arena);
    shop->starts = plan.starts;
    FOR_EACH (release, plan.releases)
        if (release->start.group)
            APPEND(&shop->arena, shop->starts, release->start);
    return plan;
}

static void assert_releases(struct shop *shop, int64_t now_ms, const char *expected)
{
    struct gate_plan plan = plan_at(shop, now_ms);
    text_vector names = {0};
    FOR_EACH (release, plan.releases)
        APPEND(&shop->arena, names, release->start.name);
    assert_string_equal(arena_join(&shop->arena, text_list_of(names), " "), expected);
}

static void a_stateful_set_pod_waits_for_its_slot(void **state)
{
    (void)state;
    static const struct {
        const char *pod, *current, *sibling;
        enum strategy strategy;
        int32_t first_ordinal;
        int created, now, start; /* in seconds, with 5 slots of 10 */
    } CASES[] = {
        {"db-1", "new", .created = 1, .now = 2, .start = 10},
        {"db-1", "new", .created = 1, .now = 10, .start = 10},
        {"db-1", "new", .created = 10, .now = 19, .start = 19},
        {"db-1", "new", .created = 11, .now = 12, .start = 60},
        {"db-1", "new", .created = 1, .now = 20, .start = 60},
        {"db-1", "new", .created = 86400, .now = 2, .start = 10},
        {"db-1", "new", .created = 86400, .now = 12, .start = 12},
        {"db-4", "old", .created = 1, .now = 2, .start = 50},
        {"db-1", "old", .created = 1, .now = 2, .start = 30},
        {"db-1", "new", "undone", .created = 1, .now = 2, .start = 30},
        {"db-1", "new", "new", .created = 1, .now = 2, .start = 10},
        {"db-1", "old", .strategy = STRATEGY_ON_DELETE, .created = 1, .now = 2, .start = 10},
        {"db-9", "new", .first_ordinal = 7, .created = 1, .now = 2, .start = 20},
        {"db-5", "new", .created = 1, .now = 2, .start = 2},
        {"db-1", "new", .first_ordinal = 7, .created = 1, .now = 2, .start = 2},
    };
    for (size_t i = 0; i < ROWS(CASES); i++) {
        CLEANUP(shop_free) struct shop shop = {0};
        shop_open(&shop, NULL, NULL);
        struct workload *set = add_workload(&shop, KIND_STATEFUL_SET, STAGGER_INTERVAL_KEY, "10s");
        set->replicas = 5;
        set->strategy = CASES[i].strategy;
        set->first_ordinal = CASES[i].first_ordinal;
        set->status =
            (struct workload_status){.current_revision = CASES[i].current, .update_revision = "new"};
        add_pod(&shop, CASES[i].pod, KIND_STATEFUL_SET, EPOCH + CASES[i].created * SECOND_MS);
        if (CASES[i].sibling) {
            struct made_pod *sibling = add_pod(&shop, "db-0", KIND_STATEFUL_SET, 0);
            ungate(sibling);
            sibling->pod_class.labels =
                pairs(&shop, "controller-revision-hash", CASES[i].sibling, NULL, NULL);
            struct owner_index *dependents = table_get(&shop.in_ns->by_owner, "db");
            APPEND(&shop.arena, dependents->groups, &sibling->group);
        }
        struct gate_plan plan = plan_at(&shop, EPOCH + CASES[i].now * SECOND_MS);
        int64_t start = plan.releases.count ? CASES[i].now : (plan.next_ms - EPOCH) / SECOND_MS;
        if (start != CASES[i].start || plan.releases.count != (CASES[i].now == CASES[i].start))
            fail_msg("case %zu starts at %d", i, (int)start);
    }
}

static void a_start_holds_its_place_until_the_pod_is_up(void **state)
{
    (void)state;
    static const struct {
        bool ready, failed, terminating, gone, other_gate, unseen;
        int64_t elapsed_ms;
        const char *released;
    } CASES[] = {
        {.elapsed_ms = TIMEOUT_MS - 1, .released = ""},
        {.unseen = true, .released = ""},
        {.elapsed_ms = TIMEOUT_MS, .released = "b"},
        {.ready = true, .released = "b"},
        {.failed = true, .released = "b"},
        {.terminating = true, .released = "b"},
        {.gone = true, .released = "b"},
        {.other_gate = true, .released = "b"},
    };
    for (size_t i = 0; i < ROWS(CASES); i++) {
        CLEANUP(shop_free) struct shop shop = {0};
        shop_open(&shop, NULL, "1");
        add_pod(&shop, "b", KIND_OTHER, EPOCH);
        struct made_pod *first = add_pod(&shop, "a", KIND_OTHER, EPOCH);
        assert_releases(&shop, EPOCH, "a");
        first->metadata.uid = "opened";
        if (!CASES[i].unseen)
            ungate(first);
        if (CASES[i].other_gate)
            first->spec.gates = (text_list){OTHER_GATE, 1};
        if (CASES[i].gone)
            table_remove(&shop.in_ns->objects[KIND_POD], "a");
        first->pod.ready = CASES[i].ready;
        first->pod.failed = CASES[i].failed;
        first->pod.terminating = CASES[i].terminating;
        assert_releases(&shop, EPOCH + CASES[i].elapsed_ms, CASES[i].released);
    }
}

static void a_pod_that_cannot_be_released_blocks_nobody(void **state)
{
    (void)state;
    CLEANUP(shop_free) struct shop shop = {0};
    shop_open(&shop, "1s", NULL);
    add_pod(&shop, "failing", KIND_OTHER, 1);
    add_pod(&shop, "leaving", KIND_OTHER, 2)->pod.terminating = true;
    add_pod(&shop, "unanswered", KIND_OTHER, 3);
    add_pod(&shop, "last", KIND_OTHER, 4);
    assert_releases(&shop, EPOCH, "unanswered");
    assert_releases(&shop, EPOCH + SECOND_MS, "last");
}

static void a_pod_follows_its_owners_group_once_that_is_known(void **state)
{
    (void)state;
    static const enum kind OWNERS[] = {KIND_REPLICA_SET, KIND_JOB, KIND_STATEFUL_SET};
    for (size_t i = 0; i < ROWS(OWNERS); i++) {
        CLEANUP(shop_free) struct shop shop = {0};
        shop_open(&shop, NULL, NULL);
        add_pod(&shop, "db-0", OWNERS[i], EPOCH);
        add_pod(&shop, "db-1", OWNERS[i], EPOCH);
        assert_int_equal(plan_at(&shop, EPOCH).next_ms, EPOCH + GATE_OWNER_WAIT_MS);
        assert_releases(&shop, EPOCH + GATE_OWNER_WAIT_MS, "db-0 db-1");

        struct revision revision = {.owner = {KIND_DEPLOYMENT, "db"}};
        table_put(&shop.in_ns->objects[KIND_REPLICA_SET], "db", &revision);
        add_workload(&shop, i == 0 ? KIND_DEPLOYMENT : OWNERS[i], STAGGER_GROUP_KEY, "fleet");
        struct gate_plan plan = plan_at(&shop, EPOCH);
        assert_int_equal(plan.releases.count, 1);
        assert_string_equal(plan.releases.items[0].start.group, "fleet");
        assert_int_equal(plan.next_ms, EPOCH + HOUR_MS);
    }
}

static void a_malformed_interval_is_ignored_and_quoted_once(void **state)
{
    (void)state;
    CLEANUP(shop_free) struct shop shop = {0};
    shop_open(&shop, NULL, NULL);
    add_workload(&shop, KIND_STATEFUL_SET, STAGGER_INTERVAL_KEY, "soon")->replicas = 2;
    add_pod(&shop, "db-0", KIND_STATEFUL_SET, EPOCH);
    add_pod(&shop, "db-1", KIND_STATEFUL_SET, EPOCH);
    struct gate_plan plan = plan_at(&shop, EPOCH);
    assert_int_equal(plan.releases.count, 2);
    assert_int_equal(plan.notices.count, 1);
    assert_contains(plan.notices.items[0].message, "\"soon\"");
}

static void a_clock_set_back_costs_one_interval(void **state)
{
    (void)state;
    CLEANUP(shop_free) struct shop shop = {0};
    shop_open(&shop, "1s", NULL);
    struct made_pod *first = add_pod(&shop, "a", KIND_OTHER, 0);
    add_pod(&shop, "b", KIND_OTHER, 0);
    assert_releases(&shop, EPOCH + DAY_MS, "a");
    ungate(first);
    assert_releases(&shop, EPOCH, "");
    assert_releases(&shop, EPOCH + SECOND_MS, "b");
}

/* No pod turns Ready, so the earliest time for each that keeps both rules is known in advance. */
static void every_pod_starts_in_order_as_early_as_the_rules_allow(void **state)
{
    (void)state;
    enum { PODS = 12 };
    for (uint64_t round = 1; round <= 200; round++) {
        uint64_t seed = round;
        CLEANUP(shop_free) struct shop shop = {0};
        int interval = (int)random_between(&seed, 0, 3) * (int)random_between(&seed, 1, 90);
        int limit = (int)random_between(&seed, 0, 5);
        shop_open(&shop, interval ? arena_printf(&shop.arena, "%d", interval) : NULL,
                  limit ? arena_printf(&shop.arena, "%d", limit) : NULL);
        struct made_pod *pods[PODS];
        int64_t expected[PODS];
        for (int i = 0; i < PODS; i++) {
            pods[i] = add_pod(&shop, arena_printf(&shop.arena, "p%d", PODS - i), KIND_OTHER, i);
            expected[i] = max64(i ? expected[i - 1] + interval * SECOND_MS : EPOCH,
                                limit && i >= limit ? expected[i - limit] + TIMEOUT_MS : 0);
        }
        int released = 0;
        for (int64_t now_ms = EPOCH; now_ms != INT64_MAX;) {
            struct gate_plan plan = plan_at(&shop, now_ms);
            FOR_EACH (release, plan.releases) {
                assert_string_equal(release->start.name, pods[released]->pod.object.name);
                assert_int_equal(now_ms, expected[released]);
                ungate(pods[released++]);
            }
            assert_int_equal(plan.waiting[WAIT_FOR_GROUP], PODS - released);
            assert_true(plan.next_ms > now_ms);
            now_ms = min64(plan.next_ms,
                           released < PODS ? now_ms + random_between(&seed, 1, TIMEOUT_MS) : INT64_MAX);
        }
        assert_int_equal(released, PODS);
        assert_int_equal(plan_at(&shop, EPOCH + DAY_MS).starts.count, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stateful_set_pod_waits_for_its_slot),
        cmocka_unit_test(a_start_holds_its_place_until_the_pod_is_up),
        cmocka_unit_test(a_pod_that_cannot_be_released_blocks_nobody),
        cmocka_unit_test(a_pod_follows_its_owners_group_once_that_is_known),
        cmocka_unit_test(a_malformed_interval_is_ignored_and_quoted_once),
        cmocka_unit_test(a_clock_set_back_costs_one_interval),
        cmocka_unit_test(every_pod_starts_in_order_as_early_as_the_rules_allow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
