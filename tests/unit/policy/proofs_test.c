/* The engine's shortcuts against its own search without them, on random clusters. */
#include <inttypes.h>

#include "policy/base/hash.h"
#include "policy/headroom/simulation/bounds/bounds.h"
#include "policy/headroom/simulation/moves.h"
#include "policy/headroom/simulation/search.h"
#include "random_cluster.h"

static struct evaluation *new_evaluation(void)
{
    struct evaluation evaluation = {&given.evidence, &given.rules, &given.arena,
                                    .work = HEADROOM_WORK_BUDGET};
    return COPY(struct evaluation, &evaluation);
}

static struct simulation *sim_of(const struct scenario *scenario, enum fidelity fidelity)
{
    struct evaluation *evaluation = new_evaluation();
    if (fidelity != FIDELITY_UNPRUNED) {
        evaluation->capacity_index = capacity_index_new(given.evidence.cluster, &given.arena);
        evaluation->competitor_cache = competitor_cache_new(evaluation);
    }
    return sim_new(evaluation, scenario, fidelity);
}

/* No controller is retired, no stop is forced, and creating a pod is always a move of its own. */
static enum search_answer plain_search(const struct scenario *scenario, enum search_goal wanted)
{
    struct simulation *sim = sim_of(scenario, FIDELITY_UNPRUNED);
    FOR_EACH (controller, sim->controllers)
        (*controller)->sensitive = (*controller)->contested = true;
    return search_for(sim, wanted);
}

static size_t contradictions;

static void expect(bool holds, const char *claim, uint64_t seed)
{
    if (!holds && contradictions++ < 40)
        print_error("seed %" PRIu64 ": %s\n", seed, claim);
}

TEST(no_shortcut_contradicts_the_plain_search)
{
    uint64_t seeds = seed_count(1500), proved_by_counts = 0, proved_by_sizes = 0, bounded = 0, refuted = 0,
             open = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct scenario scenario = random_cluster(seed);
        enum search_answer stalls = plain_search(&scenario, GOAL_STALLED);
        enum search_answer finishes = plain_search(&scenario, GOAL_FINISHED);
        if (stalls == ANSWER_OUT_OF_BUDGET || finishes == ANSWER_OUT_OF_BUDGET)
            continue;
        struct simulation *coarsest = sim_of(&scenario, FIDELITY_POD_COUNTS);
        bool by_counts = bound_always_finishes(coarsest);
        bool by_sizes = bound_always_finishes(sim_of(&scenario, FIDELITY_POD_SIZES));
        bool always = bound_always_finishes(sim_of(&scenario, FIDELITY_FULL));
        bool never = bound_never_finishes(sim_of(&scenario, FIDELITY_FULL));
        expect(!by_counts || stalls == ANSWER_NO, "the glance misses a stall", seed);
        expect(!by_sizes || stalls == ANSWER_NO, "the sketch misses a stall", seed);
        expect(!always || stalls == ANSWER_NO, "the bounds miss a stall", seed);
        expect(!never || finishes == ANSWER_NO, "the bounds miss a finish", seed);
        expect(search_for(sim_of(&scenario, FIDELITY_FULL), GOAL_STALLED) == stalls, "search for stalls",
               seed);
        expect(search_for(sim_of(&scenario, FIDELITY_FULL), GOAL_FINISHED) == finishes, "search to finish",
               seed);
        expect(may_finish(new_evaluation(), &scenario) == finishes, "may_finish, which also plays alone",
               seed);
        proved_by_counts += by_counts && coarsest->unsized_pods > 0;
        proved_by_sizes += by_sizes;
        bounded += always && !by_sizes;
        refuted += never;
        open += stalls == ANSWER_YES && finishes == ANSWER_YES;
    }
    assert_int_equal(contradictions, 0);
    assert_true(proved_by_counts > seeds / 200);
    assert_true(proved_by_sizes > seeds / 10 && bounded > seeds / 200 && refuted > seeds / 10 &&
                open > seeds / 50);
}

/* Room on a node that is imagined roomier is always summed pod by pod. */
TEST(a_nodes_totals_give_the_room_that_its_pods_give)
{
    uint64_t seeds = seed_count(500), preempting = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct scenario scenario = random_cluster(seed);
        struct simulation *sim = sim_of(&scenario, FIDELITY_POD_SIZES);
        FOR_EACH (node, given.evidence.cluster->nodes) {
            int64_t *by_totals = NEW_ARRAY(&given.arena, int64_t, sim->resources.count);
            int64_t *by_pods = NEW_ARRAY(&given.arena, int64_t, sim->resources.count);
            sim_node_room(sim, *node, by_totals);
            scenario.what_if.roomier = *node;
            sim_node_room(sim, *node, by_pods);
            assert_memory_equal(by_totals, by_pods, sim->resources.count * sizeof *by_pods);
            preempting += (*node)->lowest_priority < sim->preempts_below;
        }
    }
    assert_true(preempting > seeds / 20);
}

static uint64_t digest_of(const int64_t *values, size_t count, uint64_t digest)
{
    return hash_bytes(digest, (const char *)values, count * sizeof *values);
}

static uint64_t sim_digest(const struct simulation *sim)
{
    uint64_t digest = hash_mix(sim->hash, (uint64_t)sim->moves_made);
    FOR_EACH (controller, sim->controllers) {
        digest = hash_bytes(digest, (const char *)*controller, sizeof **controller);
        FOR_EACH (existing, (*controller)->existing_pods)
            digest = hash_bytes(digest, (const char *)*existing, sizeof **existing);
    }
    FOR_EACH (balance, sim->balances)
        digest = digest_of(&balance->room, 1, digest);
    FOR_EACH (constraint, sim->constraints)
        digest = digest_of(
            (int64_t[]){(*constraint)->total, (*constraint)->minimum, (*constraint)->at_minimum}, 3, digest);
    FOR_EACH (info, sim->node_infos) {
        digest = digest_of((*info)->free, sim->resources.count, hash_mix(digest, (*info)->hash));
        for (size_t i = 0; i < sim->constraints.count; i++)
            if ((*info)->domains[i])
                digest = digest_of(&(*info)->domains[i]->count, 1, digest);
    }
    return digest;
}

static bool random_move(struct simulation *sim, uint64_t *dice, struct move *chosen)
{
    struct cursor cursor = {0};
    int64_t moves = 0;
    for (struct move move; next_move(sim, &cursor, &move);)
        if (random_between(dice, 0, moves++) == 0)
            *chosen = move;
    return moves > 0;
}

TEST(undoing_moves_restores_the_state)
{
    uint64_t seeds = seed_count(500), undone = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct scenario scenario = random_cluster(seed);
        struct simulation *sim = sim_of(&scenario, FIDELITY_FULL);
        struct move moves[100];
        uint64_t digests[COUNT_OF(moves)], dice = seed;
        size_t made = 0;
        for (; made < COUNT_OF(moves) && random_move(sim, &dice, &moves[made]); made++) {
            digests[made] = sim_digest(sim);
            move_make(sim, &moves[made]);
            assert_true(sim_digest(sim) != digests[made]);
        }
        assert_true(made < COUNT_OF(moves));
        for (undone += made; made-- > 0;) {
            move_undo(sim, &moves[made]);
            if (sim_digest(sim) != digests[made])
                fail_msg("seed %" PRIu64 ", move %zu", seed, made);
        }
    }
    assert_true(undone > 2 * seeds);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(no_shortcut_contradicts_the_plain_search),
        POLICY_TEST(a_nodes_totals_give_the_room_that_its_pods_give),
        POLICY_TEST(undoing_moves_restores_the_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
