/* States are remembered by a hash in which interchangeable nodes and pods count alike. */
#include "policy/headroom/simulation/search.h"

#include "policy/base/hash.h"
#include "policy/headroom/simulation/hash_counts.h"
#include "policy/headroom/simulation/zone_search.h"

enum { WORK_PER_STATE = 12, DEEPEST = 50000, FIRST_TRY = 20000, RANDOM_PLAYS = 200 };

struct remaining {
    int64_t binds;              /* the most that can happen */
    const struct pod_set *only; /* set when just one pod set needs nodes */
    VECTOR(const struct volume_topology *) topologies;
};

static struct remaining remaining_work(struct simulation *sim)
{
    struct remaining remaining = {0};
    size_t active = 0;
    FOR_EACH (pod_set, sim->placeable)
        if (!(*pod_set)->controller->idle) {
            remaining.only = active++ ? NULL : *pod_set;
        }
    FOR_EACH (item, sim->controllers) {
        const struct controller *controller = *item;
        remaining.binds += controller->idle ? 0 : controller_starts(controller) + controller->waiting;
        FOR_EACH (step, controller->steps) {
            bool known = !step->topology || controller->idle;
            FOR_EACH (topology, remaining.topologies)
                known = known || *topology == step->topology;
            if (!known)
                APPEND(sim->arena, remaining.topologies, step->topology);
        }
    }
    return remaining;
}

/* Equal for nodes that no move can tell apart, and 0 for one that no move can touch. */
static uint64_t node_signature(struct simulation *sim, const struct remaining *remaining,
                               struct node_info *info)
{
    if (!info->state)
        return 1;
    uint64_t signature = 0;
    FOR_EACH (pod_set, sim->placeable)
        if (!(*pod_set)->controller->idle && slots_in(sim, *pod_set, info->free, info->movable) > 0 &&
            node_eligible(sim, info, *pod_set, NULL))
            signature = hash_mix(signature, (*pod_set)->slot + 1);
    if (signature == 0 && info->existing_pods.count == 0)
        return 0;
    FOR_EACH (topology, remaining->topologies)
        signature = hash_mix(signature, topology_allows(*topology, info->state->node));
    charge_work(sim->evaluation, (int64_t)(sim->placeable.count + 2 * remaining->topologies.count));
    if (remaining->only && info->existing_pods.count == 0)
        signature = hash_mix(
            signature, (uint64_t)min64(remaining->binds, slots_in(sim, remaining->only, info->free, NULL)));
    else
        for (size_t i = 0; i < sim->resources.count; i++)
            signature = hash_mix(signature, (uint64_t)info->free[i]);
    FOR_EACH (constraint, sim->constraints) {
        const struct domain *domain = info->domains[(*constraint)->index];
        signature = hash_mix(signature, domain && (*constraint)->scope == SCOPE_NODE
                                            ? 2 * (uint64_t)domain->count + domain->attracts_until_gone + 1
                                            : (uintptr_t)domain);
    }
    /*
     * The pods are part of the signature, since two nodes with equal room now differ in what they can free.
     */
    uint64_t existing_pods = 0;
    FOR_EACH (existing, info->existing_pods)
        existing_pods += existing_pod_hash(*existing);
    return hash_mix(signature, existing_pods) | 2;
}

/* Of many interchangeable nodes, no more can be used than there are pods to place. */
static bool classify_nodes(struct simulation *sim)
{
    struct remaining remaining = remaining_work(sim);
    struct hash_counts signatures = {0};
    size_t kept = 0;
    FOR_EACH (item, sim->node_infos) {
        struct node_info *info = *item;
        info->hash = node_signature(sim, &remaining, info);
        if (info->hash && (info->existing_pods.count > 0 ||
                           hash_counts_add(sim->arena, &signatures, info->hash, 1) <= remaining.binds)) {
            info->place = kept;
            sim->node_infos.items[kept++] = info;
        }
        if (sim->evaluation->work < 0)
            return false;
    }
    sim->node_infos.count = kept;
    return true;
}

static uint64_t state_hash(struct simulation *sim)
{
    uint64_t hash = sim->hash;
    FOR_EACH (item, sim->controllers) {
        const struct controller *controller = *item;
        if (controller->idle)
            continue;
        hash = hash_mix(hash, (uint64_t)controller->bound << 32 | (uint64_t)controller->created);
        hash = hash_mix(hash, (uint64_t)controller->old_pods << 32 | (uint64_t)controller->unready);
        hash = hash_mix(hash, controller->waiting_hash + controller->step);
        charge_work(sim->evaluation, 1);
    }
    return hash;
}

struct frame {
    struct cursor cursor;
    struct move move; /* that led here */
};

/* The next pod most likely fits where the last move was, so the scan of nodes starts there. */
static uint32_t node_after(const struct move *move, const struct cursor *cursor)
{
    const struct node_info *info = move->existing && move->existing->info ? move->existing->info : move->info;
    return info ? (uint32_t)info->place : cursor->first_node;
}

static void play(struct simulation *sim, struct zone_search *zones, const struct move *move, int64_t sign)
{
    (sign > 0 ? move_make : move_undo)(sim, move);
    if (zones)
        zone_search_follow(zones, move, sign);
}

static bool is_worth_exploring(struct simulation *sim, struct zone_search *zones, struct hash_counts *seen)
{
    uint64_t hash = zones ? zone_search_state(zones) : 0;
    return hash_counts_add(sim->arena, seen, hash ? hash : state_hash(sim), 1) == 1 &&
           (!zones || zone_search_may_reach(zones));
}

/* Gives up, back in the first state, once only `keep` steps of the allowance are left. `zones` may be NULL.
 */
static enum search_answer search_in_depth(struct simulation *sim, enum search_goal wanted,
                                          struct zone_search *zones, int64_t keep)
{
    struct hash_counts seen = {0};
    VECTOR(struct frame) path = {0};
    APPEND(sim->arena, path, (struct frame){0});
    bool gave_up = false;
    while (path.count > 0) {
        struct frame *frame = &path.items[path.count - 1];
        struct move move;
        gave_up = gave_up || sim->evaluation->work < keep || path.count > DEEPEST;
        if (gave_up || !next_move(sim, &frame->cursor, &move)) {
            if (!gave_up && !frame->cursor.found && wanted == GOAL_STALLED)
                return ANSWER_YES;
            if (--path.count > 0)
                play(sim, zones, &frame->move, -1);
            continue;
        }
        play(sim, zones, &move, 1);
        charge_work(sim->evaluation, 3);
        bool finished = judged_done(sim);
        if (finished && wanted == GOAL_FINISHED)
            return ANSWER_YES;
        if (finished || !is_worth_exploring(sim, zones, &seen)) {
            play(sim, zones, &move, -1);
            continue;
        }
        charge_work(sim->evaluation, WORK_PER_STATE);
        APPEND(sim->arena, path, (struct frame){{.first_node = node_after(&move, &frame->cursor)}, move});
    }
    return gave_up ? ANSWER_OUT_OF_BUDGET : ANSWER_NO;
}

/*
 * A depth-first search spends its budget on variations of the last moves. Where an ending hangs on an early
 * choice, plays that choose at random find it much sooner.
 */
static bool found_at_random(struct simulation *sim, enum search_goal wanted, int64_t keep)
{
    VECTOR(struct move) made = {0};
    uint64_t dice = 0;
    for (int plays = 0; plays < RANDOM_PLAYS && sim->evaluation->work >= keep; plays++) {
        bool stuck = false;
        while (!stuck && !judged_done(sim) && sim->evaluation->work >= keep) {
            struct cursor cursor = {0};
            struct move chosen = {0};
            uint64_t choices = 0;
            for (struct move move; next_move(sim, &cursor, &move); charge_work(sim->evaluation, 1))
                if ((dice = hash_mix(dice, 1)) % ++choices == 0)
                    chosen = move;
            stuck = !cursor.found;
            if (!stuck) {
                move_make(sim, &chosen);
                APPEND(sim->arena, made, chosen);
            }
        }
        if (wanted == GOAL_STALLED ? stuck : judged_done(sim))
            return true;
        while (made.count > 0)
            move_undo(sim, &made.items[--made.count]);
    }
    return false;
}

enum search_answer search_for(struct simulation *sim, enum search_goal wanted)
{
    if (judged_done(sim))
        return wanted == GOAL_FINISHED ? ANSWER_YES : ANSWER_NO;
    if (sim->abandoned || !classify_nodes(sim))
        return ANSWER_OUT_OF_BUDGET;
    if (sim->fidelity == FIDELITY_UNPRUNED)
        return search_in_depth(sim, wanted, NULL, 0);
    struct zone_search *zones = zone_search_new(sim, wanted);
    if (zones && !zone_search_may_reach(zones))
        return ANSWER_NO;
    enum search_answer answer =
        search_in_depth(sim, wanted, zones, max64(0, sim->evaluation->work - FIRST_TRY));
    if (answer != ANSWER_OUT_OF_BUDGET || sim->evaluation->work < 0)
        return answer;
    return found_at_random(sim, wanted, sim->evaluation->work / 4 * 3)
               ? ANSWER_YES
               : search_in_depth(sim, wanted, zones, 0);
}
