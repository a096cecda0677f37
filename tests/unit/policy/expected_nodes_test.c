#include "fixture.h"

#define NOW_MS (1000 * DAY_MS)

static void expect(const char *name)
{
    given.rules.expected.settle_ms = 30 * SECOND_MS;
    given.rules.expected.join_ms = 15 * MINUTE_MS;
    given.evidence.now_ms = NOW_MS;
    if (name)
        EXTEND(given.rules.expected.names, name);
}

static void expect_group(const char *selector, int64_t count)
{
    expect(NULL);
    EXTEND(given.rules.expected.node_groups, {selector, selecting(selector), count});
}

static void note_missing(const char *name, const char *selector, int32_t count, int64_t ago_ms)
{
    EXTEND(given.evidence.node_notes,
           {expected_node_key(name, selector), NOW_MS - ago_ms, count, EXPECTED_MISSING});
}

static struct node *node_since(const char *name, bool ready, int64_t ago_ms)
{
    struct node *node = add_zoned_node(name, "cpu=1", "a");
    node->ready = ready;
    node->ready_changed_ms = NOW_MS - ago_ms;
    return node;
}

static expected_node_vector expected_nodes_at(int64_t now_ms)
{
    struct node_check call = {&given.rules.expected, cluster_node_list(indexed()->cluster, &given.arena),
                              given.evidence.node_notes, now_ms};
    return expected_nodes_check(&call, &given.arena);
}

static const char *checked_states(void)
{
    text_vector rows = {0};
    expected_node_vector expected_nodes = expected_nodes_at(NOW_MS);
    FOR_EACH (expected_node, expected_nodes)
        APPEND(&given.arena, rows,
               TEXT("%s:%s", expected_node->name ? expected_node->name : TEXT("%d", expected_node->count),
                    EXPECTED_STATE_NAMES[expected_node->state]));
    return arena_join(&given.arena, text_list_of(rows), " ");
}

TEST(a_state_follows_from_the_condition_and_its_age)
{
    static const struct {
        bool exists, ready;
        int64_t ago_ms; /* NOW_MS for an unknown time */
        const char *expected;
    } CASES[] = {
        {true, true, 30 * SECOND_MS, "n:ready"},
        {true, true, 30 * SECOND_MS - 1, "n:settling"},
        {true, true, NOW_MS, "n:ready"},
        {true, false, 15 * MINUTE_MS - 1, "n:not-ready"},
        {true, false, 15 * MINUTE_MS, "n:overdue"},
        {true, false, NOW_MS, "n:not-ready"},
        {false, false, 15 * MINUTE_MS - 1, "n:missing"},
        {false, false, 15 * MINUTE_MS, "n:overdue"},
        {false, false, NOW_MS, "n:missing"},
    };
    for (size_t row = 0; row < ROWS(CASES); row++) {
        start_over();
        expect("n");
        node_since("bystander", false, HOUR_MS);
        if (CASES[row].exists)
            node_since("n", CASES[row].ready, CASES[row].ago_ms);
        note_missing("n", NULL, 1, CASES[row].exists ? DAY_MS : CASES[row].ago_ms);
        assert_row(row, checked_states(), CASES[row].expected);
    }
}

TEST(a_group_counts_its_best_nodes_and_what_it_lacks)
{
    node_since("a", false, HOUR_MS);
    node_since("b", true, 0);
    node_since("c", true, HOUR_MS);
    add_zoned_node("elsewhere", "cpu=1", "b");
    static const struct {
        int64_t count;
        const char *expected;
    } CASES[] = {{1, "c:ready"},
                 {2, "c:ready b:settling"},
                 {4, "c:ready b:settling a:overdue 1:overdue"},
                 {5, "c:ready b:settling a:overdue 2:overdue"},
                 {6, "c:ready b:settling a:overdue 3:missing"}};
    note_missing(NULL, ZONE "=a", 2, HOUR_MS);
    for (size_t row = 0; row < ROWS(CASES); row++) {
        given.rules.expected.node_groups.count = 0;
        expect_group(ZONE "=a", CASES[row].count);
        assert_row(row, checked_states(), CASES[row].expected);
    }
    expect("b");
    expect("b");
    assert_string_equal(checked_states(), "b:settling c:ready a:overdue 3:missing");
}

static void draw_cluster(uint64_t *seed, int64_t names, int64_t count)
{
    start_over();
    for (int64_t i = 0; i < 8; i++) {
        const char *name = TEXT("n%d", (int)i);
        if (i < names)
            expect(name);
        if (random_between(seed, 0, 2) == 0) {
            note_missing(name, NULL, 1, random_between(seed, 0, 30) * MINUTE_MS);
            continue;
        }
        bool ready = random_between(seed, 0, 1);
        struct node *node =
            node_since(name, ready, random_between(seed, 0, 60) * (ready ? SECOND_MS : MINUTE_MS));
        if (i >= names)
            EXTEND(node->metadata.labels, {"pool", "web"});
    }
    expect_group("pool=web", count);
}

TEST(every_expected_node_is_counted_and_changes_only_when_it_says)
{
    for (uint64_t run = 1; run <= 300; run++) {
        uint64_t seed = run;
        int64_t names = random_between(&seed, 0, 4), count = random_between(&seed, 1, 6), total = 0;
        draw_cluster(&seed, names, count);
        expected_node_vector expected_nodes = expected_nodes_at(NOW_MS);
        int64_t next_ms = INT64_MAX;
        FOR_EACH (expected_node, expected_nodes) {
            total += expected_node->count;
            next_ms = expected_node->until_ms ? min64(next_ms, expected_node->until_ms) : next_ms;
        }
        assert_int_equal(total, names + count);
        assert_true(next_ms > NOW_MS);
        expected_node_vector later = expected_nodes_at(next_ms - 1);
        for (size_t i = 0; i < (size_t)names; i++) {
            const struct expected_node *expected_node = &expected_nodes.items[i];
            assert_int_equal(later.items[i].state, expected_node->state);
            if (expected_node->until_ms)
                assert_int_equal(expected_nodes_at(expected_node->until_ms).items[i].state,
                                 expected_node->state == EXPECTED_SETTLING ? EXPECTED_READY
                                                                           : EXPECTED_OVERDUE);
        }
    }
}

/* A full node, and a Deployment that needs another. */
static struct workload *crowded(struct pod_spec *spec)
{
    add_node("n1", "cpu=100m");
    return manifest(KIND_DEPLOYMENT, "api", 1, spec);
}

TEST(a_stall_is_at_risk_until_the_missing_node_is_overdue)
{
    struct workload *api = crowded(asking("cpu=500m"));
    assert_outcome(api, "stalls insufficient-cpu");
    expect("n2");
    assert_outcome(api, "at-risk expected-node");
    assert_contains(text_of(judged(api)), "expected node n2 is missing");
    assert_outcome(manifest(KIND_DEPLOYMENT, "small", 1, asking("cpu=10m")), "fits");
    note_missing("n2", NULL, 1, HOUR_MS);
    assert_outcome(api, "stalls insufficient-cpu");
    assert_contains(text_of(judged(api)), "expected node n2 is overdue: missing since 1972-09-26T23:00:00Z");
    expect("n3");
    expect("n4");
    expect_group("pool=web", 7);
    assert_contains(text_of(judged(api)), "expected node n4 is missing; and 7 more");
}

TEST(a_quota_stalls_it_whatever_joins)
{
    expect("n2");
    add_quota("compute", "requests.cpu=100m");
    struct finding finding = judged(crowded(asking("cpu=500m")));
    assert_string_equal(outcome(finding), "stalls quota");
}

TEST(a_missing_node_helps_only_pods_that_could_go_there)
{
    static const struct {
        const char *node_selector, *volume_reach;
        enum verdict expected;
    } CASES[] = {
        {"pool=web", NULL, VERDICT_AT_RISK},         {"pool=db", NULL, VERDICT_STALLS},
        {HOST "=n2", NULL, VERDICT_AT_RISK},         {HOST "=n1", NULL, VERDICT_STALLS},
        {NULL, HOST "=n2", VERDICT_AT_RISK},         {NULL, HOST "=n1", VERDICT_STALLS},
        {NULL, HOST " in (n1,n2)", VERDICT_AT_RISK},
    };
    for (size_t row = 0; row < ROWS(CASES); row++) {
        start_over();
        expect_group("pool=web", 1);
        struct pod_spec *spec = asking("cpu=500m");
        spec->node_selector = labels(CASES[row].node_selector);
        if (CASES[row].volume_reach) {
            add_claim("data", (struct access_modes){.once = true}, CASES[row].volume_reach);
            EXTEND(spec->claims, "data");
        }
        assert_row(row, verdict_name(judged(crowded(spec)).verdict), verdict_name(CASES[row].expected));
    }
}

TEST(a_stateful_set_waits_for_the_node_of_its_local_volume)
{
    struct workload *db = manifest(KIND_STATEFUL_SET, "db", 1, asking("cpu=10m"));
    EXTEND(db->claim_templates, {.name = "data"});
    add_claim("data-db-0", (struct access_modes){.once = true}, HOST "=n2");
    add_node("n1", "cpu=1");
    assert_outcome(db, "stalls volume");
    expect("n2");
    assert_outcome(db, "at-risk expected-node");
}

TEST(a_node_that_exists_must_suit_the_pod)
{
    static const struct {
        const char *requests, *taint;
        bool ready, cordoned;
        enum verdict expected;
    } CASES[] = {
        {"cpu=500m", "node.kubernetes.io/not-ready", false, false, VERDICT_AT_RISK},
        {"cpu=500m", "node.kubernetes.io/not-ready", true, false, VERDICT_AT_RISK},
        {"cpu=500m,example.com/gpu=1", NULL, false, false, VERDICT_AT_RISK},
        {"cpu=2", NULL, false, false, VERDICT_STALLS},
        {"cpu=500m", "dedicated", false, false, VERDICT_STALLS},
        {"cpu=500m", NULL, false, true, VERDICT_STALLS},
        {"cpu=500m", NULL, true, false, VERDICT_FITS},
    };
    for (size_t row = 0; row < ROWS(CASES); row++) {
        start_over();
        expect("n2");
        struct node *node = node_since("n2", CASES[row].ready, SECOND_MS);
        node->cordoned = CASES[row].cordoned;
        if (CASES[row].taint)
            EXTEND(node->taints, {CASES[row].taint, NULL, EFFECT_NO_SCHEDULE, false});
        assert_row(row, verdict_name(judged(crowded(asking(CASES[row].requests))).verdict),
                   verdict_name(CASES[row].expected));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(a_state_follows_from_the_condition_and_its_age),
        POLICY_TEST(a_group_counts_its_best_nodes_and_what_it_lacks),
        POLICY_TEST(every_expected_node_is_counted_and_changes_only_when_it_says),
        POLICY_TEST(a_stall_is_at_risk_until_the_missing_node_is_overdue),
        POLICY_TEST(a_quota_stalls_it_whatever_joins),
        POLICY_TEST(a_missing_node_helps_only_pods_that_could_go_there),
        POLICY_TEST(a_stateful_set_waits_for_the_node_of_its_local_volume),
        POLICY_TEST(a_node_that_exists_must_suit_the_pod),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
