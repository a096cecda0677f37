/* A cache with one node of 1 cpu, and reviews of Deployments in `shop`. */
#pragma once

#include "server/cache/cache.h"
#include "server/codec/review.h"

struct cache *scene_cache(void);

struct scene_deployment {
    const char *name, *uid, *cpu;
    int generation;
};
const struct json *scene_document(struct arena *arena, struct scene_deployment deployment);
struct review scene_creation(struct arena *arena, struct scene_deployment deployment);
