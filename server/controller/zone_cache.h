/* The time zones that plans have asked for. A plan may read no file, so they are loaded after it. */
#pragma once

#include "policy/base/table.h"
#include "policy/calendar/zone.h"
#include "server/base/error.h"

/* All zeroes is empty. Do not copy it. */
struct zone_cache {
    struct arena arena;
    struct table zones; /* of struct named_zone, by name */
    int64_t filled_ms;
};

/* Now and then it first forgets all others, so that unused names go and new time zone data is read. */
bool zone_cache_load(struct zone_cache *cache, text_list names, struct error *error) MUST_USE;
void zone_cache_free(struct zone_cache *cache);
