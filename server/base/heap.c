#include "server/base/heap.h"

#include <malloc.h>

enum { HEAPS = 4 };

void heap_share(void)
{
    mallopt(M_ARENA_MAX, HEAPS);
}

void heap_trim(void)
{
    malloc_trim(0);
}
