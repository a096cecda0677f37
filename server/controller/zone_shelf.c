#include "server/controller/zone_shelf.h"

#include "policy/base/timestamp.h"
#include "server/base/clock.h"
#include "server/base/zones.h"

enum { LARGEST_SHELF = 16 << 20 };

struct loading {
    struct zone_shelf *shelf;
    text_list names;
};

const struct named_zone *zone_shelf_find(const struct zone_shelf *shelf, const char *name)
{
    return table_get(&shelf->zones, name);
}

static void load(void *context)
{
    const struct loading *loading = context;
    struct zone_shelf *shelf = loading->shelf;
    shelf->zones.arena = &shelf->arena;
    FOR_EACH (name, loading->names) {
        if (zone_shelf_find(shelf, *name))
            continue;
        struct named_zone *named = NEW(&shelf->arena, struct named_zone);
        *named = zone_look_up(&shelf->arena, *name);
        table_put(&shelf->zones, arena_text(&shelf->arena, *name, strlen(*name)), named);
    }
}

bool zone_shelf_load(struct zone_shelf *shelf, text_list names, struct error *error)
{
    if (clock_monotonic_ms() - shelf->filled_ms > HOUR_MS || shelf->arena.reserved > LARGEST_SHELF) {
        zone_shelf_free(shelf);
        shelf->filled_ms = clock_monotonic_ms();
    }
    return arena_attempt(&shelf->arena, load, &(struct loading){shelf, names}) ||
           error_set(error, "out of memory");
}

void zone_shelf_free(struct zone_shelf *shelf)
{
    arena_free(&shelf->arena);
    *shelf = (struct zone_shelf){0};
}
