#include "server/cache/slab.h"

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

static void *take_from_chunk(struct slab *slab, size_t size)
{
    if (size > slab->left) {
        char *chunk = arena_try_alloc(&slab->chunks, CHUNK);
        if (!chunk)
            return NULL;
        ASAN_POISON_MEMORY_REGION(chunk, CHUNK);
        slab->next = chunk;
        slab->left = CHUNK;
    }
    slab->next += size;
    slab->left -= size;
    return slab->next - size;
}

void *slab_take(struct slab *slab, size_t size)
{
    if (size > LARGEST_CELL)
        return malloc(size);
    void **unused = &slab->unused[class_of(size)];
    void **cell = *unused ? *unused : take_from_chunk(slab, (class_of(size) + 1) * CELL_STEP);
    if (!cell)
        return NULL;
    ASAN_UNPOISON_MEMORY_REGION(cell, size);
    if (*unused)
        *unused = *cell;
    return cell;
}

void slab_return(struct slab *slab, void *cell, size_t size)
{
    if (size > LARGEST_CELL) {
        free(cell);
        return;
    }
    *(void **)cell = slab->unused[class_of(size)];
    slab->unused[class_of(size)] = cell;
    ASAN_POISON_MEMORY_REGION(cell, size);
}

void slab_free(struct slab *slab)
{
    arena_free(&slab->chunks);
}
