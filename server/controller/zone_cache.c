#include "server/controller/zone_cache.h"

#include "policy/base/timestamp.h"
#include "server/base/clock.h"
#include "server/base/zones.h"

enum { LARGEST_CACHE = 16 << 20 };

struct zone_load {
    struct zone_cache *cache;
    text_list names;
};

static void load(void *context)
{
    const struct zone_load *loading = context;
    struct zone_cache *cache = loading->cache;
    cache->zones.arena = &cache->arena;
    FOR_EACH (name, loading->names) {
        if (table_get(&cache->zones, *name))
            continue;
        struct named_zone *named = NEW(&cache->arena, struct named_zone);
        *named = zone_look_up(&cache->arena, *name);
        table_put(&cache->zones, arena_copy(&cache->arena, *name), named);
    }
}

bool zone_cache_load(struct zone_cache *cache, text_list names, struct error *error)
{
    if (clock_monotonic_ms() - cache->filled_ms > HOUR_MS || cache->arena.reserved > LARGEST_CACHE) {
        zone_cache_free(cache);
        cache->filled_ms = clock_monotonic_ms();
    }
    return arena_attempt(&cache->arena, load, &(struct zone_load){cache, names}) ||
           error_set(error, "out of memory");
}

void zone_cache_free(struct zone_cache *cache)
{
    arena_free(&cache->arena);
    *cache = (struct zone_cache){0};
}
