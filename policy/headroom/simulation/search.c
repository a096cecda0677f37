/* States are remembered by a hash in which interchangeable nodes and pods count alike. */
#include "policy/headroom/simulation/search.h"

#include "policy/base/hash.h"
#include "policy/headroom/simulation/moves.h"

enum { WORK_PER_STATE = 12, DEEPEST = 50000 };

struct hash_counts {
    struct hash_count {
        uint64_t hash;
        int64_t count;
    } * slots;
    size_t used, capacity;
};

static struct hash_count *slot_for(const struct hash_counts *counts, uint64_t hash)
{
    size_t at = hash & (counts->capacity - 1);
    while (counts->slots[at].count && counts->slots[at].hash != hash)
        at = (at + 1) & (counts->capacity - 1);
    return &counts->slots[at];
}

/* How often this hash has been seen, this time included. */
static int64_t count_hash(struct arena *arena, struct hash_counts *counts, uint64_t hash)
{
    if (2 * counts->used >= counts->capacity) {
        size_t capacity = counts->capacity ? 2 * counts->capacity : 64;
        struct hash_counts larger = {NEW_ARRAY(arena, struct hash_count, capacity), counts->used, capacity};
        for (size_t i = 0; i < counts->capacity; i++)
            if (counts->slots[i].count)
                *slot_for(&larger, counts->slots[i].hash) = counts->slots[i];
        *counts = larger;
    }
    struct hash_count *slot = slot_for(counts, hash);
    counts->used += slot->count == 0;
    slot->hash = hash;
    return ++slot->count;
}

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
                           count_hash(sim->arena, &signatures, info->hash) <= remaining.binds)) {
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

enum search_answer search_for(struct simulation *sim, enum search_goal wanted)
{
    if (judged_done(sim))
        return wanted == GOAL_FINISHED ? ANSWER_YES : ANSWER_NO;
    if (sim->abandoned || !classify_nodes(sim))
        return ANSWER_OUT_OF_BUDGET;
    struct hash_counts seen = {0};
    VECTOR(struct frame) path = {0};
    APPEND(sim->arena, path, (struct frame){0});
    while (path.count > 0) {
        struct frame *frame = &path.items[path.count - 1];
        struct move move;
        if (sim->evaluation->work < 0 || path.count > DEEPEST)
            return ANSWER_OUT_OF_BUDGET;
        if (!next_move(sim, &frame->cursor, &move)) {
            if (!frame->cursor.found && wanted == GOAL_STALLED)
                return ANSWER_YES;
            if (--path.count > 0)
                move_undo(sim, &frame->move);
            continue;
        }
        move_make(sim, &move);
        charge_work(sim->evaluation, 3);
        bool finished = judged_done(sim);
        if (finished && wanted == GOAL_FINISHED)
            return ANSWER_YES;
        if (finished || count_hash(sim->arena, &seen, state_hash(sim)) > 1) {
            move_undo(sim, &move);
            continue;
        }
        charge_work(sim->evaluation, WORK_PER_STATE);
        APPEND(sim->arena, path, (struct frame){{.first_node = node_after(&move, &frame->cursor)}, move});
    }
    return ANSWER_NO;
}
