/* A count for each of many 64-bit hashes. All zeroes is an empty table. */
#pragma once

#include "policy/base/arena.h"

struct hash_counts {
    struct hash_count {
        uint64_t hash;
        int64_t count;
    } * slots;
    size_t used, capacity;
};

/* Adds a positive amount, and gives the new count. */
int64_t hash_counts_add(struct arena *arena, struct hash_counts *counts, uint64_t hash, int64_t amount);
int64_t hash_counts_get(const struct hash_counts *counts, uint64_t hash);
