/*
 * Resources that a node has only so many of, and that no pod requests in its spec. Each has a room on every
 * node and a demand by every pod, and the bounds and the search then treat it as they do cpu. A new type is
 * one file and one row.
 */
#pragma once

#include "policy/scheduling/filters/filters.h"

struct simulation;
struct pod_set;

/* Room that no rollout can use up, and that sums over all nodes without overflow. */
#define UNLIMITED_ROOM (INT64_C(1) << 40)

struct counted_resource {
    const struct counted_type *type;
    const void *data; /* the type's own */
};

struct counted_type {
    enum cause cause;
    /* Calls sim_add_counted_resource for each that the scenario's changes need. */
    void (*find)(struct simulation *sim);
    int64_t (*demand)(struct simulation *sim, const struct counted_resource *resource,
                      const struct pod_set *pod_set);
    /* With the existing pods in place, and without those that leave. */
    int64_t (*room)(struct simulation *sim, const struct counted_resource *resource,
                    const struct node_state *node);
    /* Optional: how much moving other pods away could free. */
    int64_t (*in_use)(struct simulation *sim, const struct counted_resource *resource,
                      const struct node_state *node);
    /* Optional: for what a number for each pod cannot say. */
    enum filter (*filter)(struct simulation *sim, const struct counted_resource *resource,
                          const struct pod_set *pod_set, const struct node_state *node);
};
extern const struct counted_type ATTACHED_VOLUMES, FREE_VOLUMES;

void sim_find_counted_resources(struct simulation *sim);
/* `name` is for messages. */
void sim_add_counted_resource(struct simulation *sim, const char *name, struct counted_resource resource);
/* For an index in the simulation's resources; NULL for one that pods request. */
const struct counted_resource *sim_counted_resource(const struct simulation *sim, size_t index);
/* One end of a range, by ASSUME_VOLUMES_SUFFICE. */
int64_t sim_worst_or_best(struct simulation *sim, int64_t worst, int64_t best);
