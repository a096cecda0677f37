/*
 * A slab allocator for the many small interned values. The caller knows each size, so a cell has no
 * header and wastes at most seven bytes. A freed cell is used again for the next value of its size.
 */
#pragma once

#include "policy/base/arena.h"

enum { CELL_STEP = 8, LARGEST_CELL = 512 };

/* All zeroes is empty. */
struct slab {
    struct arena chunks;
    char *next;
    size_t left;
    void *unused[LARGEST_CELL / CELL_STEP]; /* linked through their first words */
};

/* Uninitialised, or NULL when memory runs out. `size` is at least a pointer's. */
void *slab_take(struct slab *slab, size_t size);
void slab_return(struct slab *slab, void *cell, size_t size);
void slab_free(struct slab *slab);
