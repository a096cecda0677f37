/* Clusters that are nearly full: the proofs that need no plain search, the forecast, and fixes to act on. */
#include <inttypes.h>

#include "policy/headroom/simulation/bounds/bounds.h"
#include "policy/headroom/simulation/zone_search.h"
#include "random_cluster.h"

static uint64_t dice;
#define ROLL(low, high) ((int32_t)random_between(&dice, low, high))

static const char *random_nodes(int32_t pods, int32_t cpu)
{
    const char *places = "";
    while (pods-- > 0) {
        struct node *node = given.nodes.items[ROLL(0, (int64_t)given.nodes.count - 1)];
        node->allocatable.core[RESOURCE_CPU] += cpu;
        places = TEXT("%s %s", places, node->object.name);
    }
    return places;
}

static void add_busy_nodes(uint64_t seed, int32_t most)
{
    start_over();
    dice = seed;
    for (int32_t i = ROLL(2, most); i > 0; i--)
        add_zoned_node(TEXT("n%d", i), TEXT("cpu=%dm", ROLL(0, 5) * 100), TEXT("z%d", i % 3))->cordoned =
            !ROLL(0, 15);
}

static struct pod_spec *with_cpu(const struct pod_spec *rules, int32_t cpu)
{
    struct pod_spec *spec = COPY(struct pod_spec, rules);
    spec->containers = asking(TEXT("cpu=%dm", cpu))->containers;
    return spec;
}

static struct workload *random_rollout(const char *name, const struct pod_spec *rules, int32_t most_pods)
{
    int32_t cpu = ROLL(1, 3) * 100;
    enum kind kind = ROLL(0, 3) ? KIND_DEPLOYMENT : KIND_STATEFUL_SET;
    struct workload *live =
        add_running(kind, name, with_cpu(rules, cpu), random_nodes(ROLL(1, most_pods), cpu));
    live->max_surge.value = ROLL(0, 3);
    live->max_unavailable.value = ROLL(0, 2);
    if (kind == KIND_STATEFUL_SET && ROLL(0, 1)) {
        EXTEND(live->claim_templates, {.name = "data"});
        for (int32_t i = 0; i < live->replicas; i++)
            add_claim(TEXT("data-%s-%d", name, i), (struct access_modes){.once = true},
                      TEXT(ZONE "=z%d", ROLL(0, 2)));
    }
    struct workload *desired = revised(live, with_cpu(rules, (int32_t)max64(100, cpu + ROLL(-1, 1) * 100)));
    desired->replicas = ROLL(0, 7) ? live->replicas : ROLL(1, most_pods);
    return desired;
}

static struct pod_spec *random_rules(void)
{
    struct pod_spec *rules = asking(NULL);
    const char *keys[] = {ZONE, HOST};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct spread_constraint spread = spread_on(keys[i], "app=api");
        spread.max_skew = ROLL(0, 3) ? 1 : 2;
        if (!ROLL(0, 2))
            EXTEND(spread.match_label_keys, "pod-template-hash");
        if (i == 0 ? ROLL(0, 5) : !ROLL(0, 3))
            EXTEND(rules->spread, spread);
    }
    if (!ROLL(0, 7))
        EXTEND(rules->anti_affinity, term_on(ROLL(0, 4) ? HOST : ZONE, "app=api"));
    return rules;
}

static struct simulation *simulation_of(const struct scenario *scenario, enum fidelity fidelity)
{
    struct evaluation evaluation = {&given.evidence, &given.rules, &given.arena,
                                    .work = HEADROOM_WORK_BUDGET};
    return sim_new(COPY(struct evaluation, &evaluation), scenario, fidelity);
}

static enum search_answer plain_search(const struct scenario *scenario, enum search_goal goal)
{
    return search_for(simulation_of(scenario, FIDELITY_UNPRUNED), goal);
}

TEST(the_search_by_zones_agrees_with_the_plain_search)
{
    uint64_t seeds = seed_count(1500), impossible[2] = {0}, either = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        add_busy_nodes(seed, 6);
        if (!ROLL(0, 7))
            add_quota("compute", TEXT("cpu=%dm", ROLL(4, 20) * 100));
        if (!ROLL(0, 4))
            add_pod("shop", "app=api", "n1", asking(NULL));
        struct planned_change change = {change_to(random_rollout("api", random_rules(), 7)), .judged = true};
        struct scenario scenario = {.changes = {&change, 1}};
        bool possible[2];
        for (enum search_goal goal = GOAL_FINISHED; goal <= GOAL_STALLED; goal++) {
            enum search_answer plain = plain_search(&scenario, goal);
            if (plain != ANSWER_OUT_OF_BUDGET &&
                search_for(simulation_of(&scenario, FIDELITY_FULL), goal) != plain)
                fail_msg("seed %" PRIu64 ", goal %d: the plain search says %d", seed, goal, plain);
            possible[goal] = plain != ANSWER_NO;
            impossible[goal] += plain == ANSWER_NO;
        }
        either += possible[GOAL_FINISHED] && possible[GOAL_STALLED];
        /* A play is one of the orders that the search tries, so it cannot end as none of them does. */
        struct evaluation evaluation = {&given.evidence, &given.rules, &given.arena,
                                        .work = HEADROOM_WORK_BUDGET};
        enum forecast forecast = simulation_forecast(&evaluation, &scenario).forecast;
        if (forecast == FORECAST_NONE ||
            !possible[forecast == FORECAST_STALLS ? GOAL_STALLED : GOAL_FINISHED])
            fail_msg("seed %" PRIu64 ": forecast %d", seed, forecast);
    }
    assert_true(impossible[GOAL_FINISHED] > seeds / 10 && impossible[GOAL_STALLED] > seeds / 10 &&
                either > seeds / 50);
}

TEST(pods_at_rest_prove_a_fit_only_where_the_plain_search_finds_no_stall)
{
    uint64_t seeds = seed_count(1000), proven = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        add_busy_nodes(seed, 4);
        struct workload *desired[3];
        for (size_t i = 0; i < COUNT_OF(desired); i++)
            desired[i] = random_rollout(TEXT("w%zu", i), asking(NULL), 2);
        struct scenario scenario = {0};
        for (size_t i = 0; i < COUNT_OF(desired); i++)
            EXTEND(scenario.changes, {change_to(desired[i]), .judged = i == 0});
        if (!bound_always_finishes(simulation_of(&scenario, FIDELITY_FULL)))
            continue;
        proven += !bound_always_finishes(simulation_of(&scenario, FIDELITY_POD_SIZES));
        if (plain_search(&scenario, GOAL_STALLED) == ANSWER_YES)
            fail_msg("seed %" PRIu64, seed);
    }
    assert_true(proven > seeds / 20);
}

TEST(a_spread_rollout_of_hundreds_of_pods_on_full_nodes_is_proven)
{
    const char *places = "";
    for (int i = 0; i < 120; i++) {
        add_zoned_node(TEXT("n%d", i), "cpu=1220m", TEXT("z%d", i % 3));
        places = TEXT("%s n%d n%d", places, i, i);
    }
    struct pod_spec *rules = asking(NULL);
    EXTEND(rules->spread, spread_on(ZONE, "app=api"));
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", with_cpu(rules, 600), places);
    live->max_surge = live->max_unavailable = (struct pod_count){25, true};
    assert_outcome(revised(live, with_cpu(rules, 600)), "fits");
}

/* The scheduler gives the Pending pod the emptier node, which is the only one that the new pod fits on. */
TEST(the_forecast_follows_the_schedulers_scores)
{
    add_node("n1", "cpu=2");
    add_node("n2", "cpu=1500m");
    add_pod("other", NULL, "n2", asking("cpu=500m"));
    add_pod("other", NULL, NULL, asking("cpu=1"));
    struct finding finding = judged(manifest(KIND_DEPLOYMENT, "api", 1, asking("cpu=2")));
    assert_string_equal(outcome(finding), "at-risk placement");
    assert_int_equal(finding.forecast, FORECAST_STALLS);
    assert_false(finding_is_routine(&finding));
    assert_contains(text_of(finding), "is at risk, and will probably stall at 0 of 1 pods updated");
    assert_contains(text_of(finding), "1 Pending pod competes for the same room\n");
    assert_contains(text_of(finding), "request at most 1 cpu");
}

/* The surge pod of zone z1 has room only once that zone's old pod has stopped, and one of two old pods may
 * stop. */
static struct finding judged_by_uids(uint32_t in_full_zone, uint32_t in_roomy_zone)
{
    start_over();
    add_zoned_node("roomy", "cpu=4", "z0");
    add_zoned_node("full", "cpu=1", "z1");
    add_zoned_node("spare", "cpu=8", "z0");
    struct pod_spec *rules = asking(NULL);
    struct spread_constraint spread = spread_on(ZONE, "app=api");
    EXTEND(spread.match_label_keys, "pod-template-hash");
    EXTEND(rules->spread, spread);
    struct workload *live = add_running(KIND_DEPLOYMENT, "api", with_cpu(rules, 1000), "full roomy");
    pod_named("api-0")->uid_start = in_full_zone;
    pod_named("api-1")->uid_start = in_roomy_zone;
    given.evidence.now_ms = DAY_MS;
    return judged(revised(live, with_cpu(rules, 1000)));
}

TEST(the_forecast_follows_the_controllers_choice_of_old_pod)
{
    struct finding finding = judged_by_uids(1, 2);
    assert_true(finding_is_routine(&finding));
    assert_contains(finding.summary, "is at risk, but will probably finish");
    assert_int_equal(judged_by_uids(2, 1).forecast, FORECAST_STALLS);
}

TEST(a_proof_implies_its_forecast_and_an_unmodelled_factor_leaves_none)
{
    add_node("n1", "cpu=2");
    struct pod_spec *spec = asking("cpu=1");
    assert_int_equal(judged(manifest(KIND_DEPLOYMENT, "api", 2, spec)).forecast, FORECAST_COMPLETES);
    assert_int_equal(judged(manifest(KIND_DEPLOYMENT, "api", 3, spec)).forecast, FORECAST_STALLS);
    spec->scheduler_name = "other";
    assert_int_equal(judged(manifest(KIND_DEPLOYMENT, "api", 3, spec)).forecast, FORECAST_NONE);
    assert_int_equal(forecast_worst(FORECAST_NONE, FORECAST_COMPLETES), FORECAST_NONE);
    assert_int_equal(forecast_worst(FORECAST_NONE, FORECAST_STALLS), FORECAST_STALLS);
}

TEST(a_fix_asks_only_for_room_that_is_short_and_can_be_moved)
{
    add_node("n1", "cpu=2,memory=4Gi");
    struct pod *daemon = add_pod("other", NULL, "n1", asking("cpu=1500m,memory=1Gi"));
    struct workload *api = manifest(KIND_DEPLOYMENT, "api", 1, asking("cpu=1,memory=1Gi"));
    assert_contains(text_of(judged(api)), "- free 500m cpu on n1");
    ((struct pod_class *)daemon->pod_class)->tied_to_node = true;
    assert_null(strstr(text_of(judged(api)), "- free"));
    add_pod("shop", NULL, NULL, asking("cpu=1"))->object.name = "cache-0";
    add_pod("other", NULL, NULL, asking("cpu=1"));
    assert_contains(text_of(judged(api)), "2 Pending pods compete for the same room, among them cache-0\n");
}

TEST(a_stateful_set_is_not_told_to_shrink_and_a_missing_fix_is_explained)
{
    add_node("n1", "cpu=4");
    add_node("n2", "cpu=4");
    struct pod_spec *apart = asking("cpu=1");
    EXTEND(apart->anti_affinity, term_on(HOST, "app=db"));
    struct workload *db = revised(add_running(KIND_STATEFUL_SET, "db", asking("cpu=1"), "n1 n2 n1"), apart);
    struct finding finding = judged(db);
    assert_int_equal(finding.fixes.count, 0);
    assert_contains(text_of(finding), "no fix is offered, since room is not what it lacks");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(the_search_by_zones_agrees_with_the_plain_search),
        POLICY_TEST(pods_at_rest_prove_a_fit_only_where_the_plain_search_finds_no_stall),
        POLICY_TEST(a_spread_rollout_of_hundreds_of_pods_on_full_nodes_is_proven),
        POLICY_TEST(the_forecast_follows_the_schedulers_scores),
        POLICY_TEST(the_forecast_follows_the_controllers_choice_of_old_pod),
        POLICY_TEST(a_proof_implies_its_forecast_and_an_unmodelled_factor_leaves_none),
        POLICY_TEST(a_fix_asks_only_for_room_that_is_short_and_can_be_moved),
        POLICY_TEST(a_stateful_set_is_not_told_to_shrink_and_a_missing_fix_is_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
