#include "policy/cluster/capacity_index.h"

enum { BLOCK = 16 };

/* Of one node, or the best of each field over a block of nodes. */
struct free_capacity {
    int64_t cpu, memory;
    int32_t lowest_priority;
    bool leaving;
};

struct capacity_index {
    struct free_capacity *nodes, *blocks;
};

static struct free_capacity best_of(struct free_capacity a, struct free_capacity b)
{
    return (struct free_capacity){max64(a.cpu, b.cpu), max64(a.memory, b.memory),
                                  (int32_t)min64(a.lowest_priority, b.lowest_priority),
                                  a.leaving || b.leaving};
}

struct capacity_index *capacity_index_new(const struct cluster *cluster, struct arena *arena)
{
    struct capacity_index *capacity_index = NEW(arena, struct capacity_index);
    capacity_index->nodes = NEW_ARRAY(arena, struct free_capacity, cluster->nodes.count);
    capacity_index->blocks = NEW_ARRAY(arena, struct free_capacity, cluster->nodes.count / BLOCK + 1);
    for (size_t i = 0; i < cluster->nodes.count; i++) {
        const struct node_state *state = cluster->nodes.items[i];
        /* A pod that needs none of a resource fits where that is overcommitted. */
        struct free_capacity node = {max64(0, state->free[RESOURCE_CPU]),
                                     max64(0, state->free[RESOURCE_MEMORY]), state->lowest_priority,
                                     state->leaving > 0};
        capacity_index->nodes[i] = node;
        capacity_index->blocks[i / BLOCK] =
            i % BLOCK ? best_of(capacity_index->blocks[i / BLOCK], node) : node;
    }
    return capacity_index;
}

static bool is_full(const struct free_capacity *free_capacity, const int64_t *need, int64_t preempts_below)
{
    return (free_capacity->cpu < need[RESOURCE_CPU] || free_capacity->memory < need[RESOURCE_MEMORY]) &&
           !free_capacity->leaving && free_capacity->lowest_priority >= preempts_below;
}

size_t capacity_index_skip(const struct capacity_index *capacity_index, const int64_t *need,
                           int64_t preempts_below, size_t from, size_t end)
{
    while (from < end) {
        if (from % BLOCK == 0 && is_full(&capacity_index->blocks[from / BLOCK], need, preempts_below))
            from += BLOCK;
        else if (is_full(&capacity_index->nodes[from], need, preempts_below))
            from++;
        else
            return from;
    }
    return end;
}
