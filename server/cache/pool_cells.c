#include "server/cache/pool_cells.h"

#include <stdlib.h>

#ifdef ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, size) ((void)0)
#endif

enum { CHUNK = 16 << 10 };

static size_t class_of(size_t size)
{
    return (size - 1) / CELL_STEP;
}

static void *carve(struct cells *cells, size_t size)
{
    if (size > cells->left) {
        char *chunk = arena_try_alloc(&cells->chunks, CHUNK);
        if (!chunk)
            return NULL;
        ASAN_POISON_MEMORY_REGION(chunk, CHUNK);
        cells->next = chunk;
        cells->left = CHUNK;
    }
    cells->next += size;
    cells->left -= size;
    return cells->next - size;
}

void *cells_take(struct cells *cells, size_t size)
{
    if (size > LARGEST_CELL)
        return malloc(size);
    void **unused = &cells->unused[class_of(size)];
    void **cell = *unused ? *unused : carve(cells, (class_of(size) + 1) * CELL_STEP);
    if (!cell)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(cell, size);
    if (*unused)
        *unused = *cell;
    return cell;
}

void cells_return(struct cells *cells, void *cell, size_t size)
{
    if (size > LARGEST_CELL) {
        free(cell);
        return;
    }
    *(void **)cell = cells->unused[class_of(size)];
    cells->unused[class_of(size)] = cell;
    ASAN_POISON_MEMORY_REGION(cell, size);
}

void cells_free(struct cells *cells)
{
    arena_free(&cells->chunks);
}
