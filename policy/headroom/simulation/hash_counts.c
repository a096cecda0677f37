#include "policy/headroom/simulation/hash_counts.h"

static struct hash_count *slot_for(const struct hash_counts *counts, uint64_t hash)
{
    size_t at = hash & (counts->capacity - 1);
    while (counts->slots[at].count && counts->slots[at].hash != hash)
        at = (at + 1) & (counts->capacity - 1);
    return &counts->slots[at];
}

int64_t hash_counts_add(struct arena *arena, struct hash_counts *counts, uint64_t hash, int64_t amount)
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
    return slot->count += amount;
}

int64_t hash_counts_get(const struct hash_counts *counts, uint64_t hash)
{
    return counts->capacity ? slot_for(counts, hash)->count : 0;
}
