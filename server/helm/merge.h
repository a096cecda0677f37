/*
 * Helm patches a workload, or applies it on the server, so what others put on the live object stays. It does
 * remove what its own previous revision had, which Berth cannot read. These are guesses at the result.
 */
#pragma once

#include "server/document/json.h"

enum merge_extent {
    MERGE_ALL,     /* all that the live object has beyond the manifest stays */
    MERGE_HELPFUL, /* only its annotations, its strategy, and what lets its pods onto more nodes */
};

/* A document in the arena, or NULL when that is full. It never unwinds. */
const struct json *merge_with_live(const struct json *manifest, const struct json *live,
                                   enum merge_extent extent, struct arena *arena);
