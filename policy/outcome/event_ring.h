/* The latest changes to workloads, in order, so that a reader who looks now and then misses none. */
#pragma once

#include "policy/model/hook.h"
#include "policy/model/workload.h"

struct workload_event {
    const struct workload *before, *after; /* NULL for a workload that was not known, or is gone */
    int64_t time_ms;
    bool listed; /* found by a list, so it happened at some earlier time, and perhaps in several steps */
};

/* Event number N is at N % capacity. */
struct event_ring {
    struct workload_event *ring;
    size_t capacity;
    uint64_t total;
};

static inline uint64_t event_ring_oldest(const struct event_ring *events)
{
    return events->total > events->capacity ? events->total - events->capacity : 0;
}

static inline struct workload_event *event_ring_at(const struct event_ring *events, uint64_t number)
{
    return &events->ring[number % events->capacity];
}

/* The object as a Deployment, StatefulSet or hook Job. NULL for anything else, and for NULL. */
static inline const struct workload *tracked_workload(const struct object *object)
{
    const struct workload *workload = (const struct workload *)object;
    if (!object || !KINDS[object->kind].workload || KINDS[object->kind].per_node || !workload->metadata.uid)
        return NULL;
    return kind_rolls_out(object->kind) || hook_of(&workload->metadata).events ? workload : NULL;
}
