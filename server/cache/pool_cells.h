/*
 * Memory for the pool's many small blobs. The caller knows each size, so a cell has no header and wastes at
 * most seven bytes. A freed cell waits for the next blob of its size.
 */
#pragma once

#include "policy/base/arena.h"

enum { CELL_STEP = 8, LARGEST_CELL = 512 };

/* All zeroes is empty. */
struct cells {
    struct arena chunks;
    char *next;
    size_t left;
    void *unused[LARGEST_CELL / CELL_STEP]; /* linked through their first words */
};

/* Uninitialised, or NULL when memory runs out. `size` is at least a pointer's. */
void *cells_take(struct cells *cells, size_t size);
void cells_return(struct cells *cells, void *cell, size_t size);
void cells_free(struct cells *cells);
