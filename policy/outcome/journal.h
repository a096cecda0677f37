/* The latest changes to workloads, in order, so that a reader who looks now and then misses none. */
#pragma once

#include "policy/model/hook.h"
#include "policy/model/workload.h"

struct sighting {
    const struct workload *before, *after; /* NULL for a workload that was not known, or is gone */
    int64_t time_ms;
    bool listed; /* found by a list, so it happened at some earlier time, and perhaps in several steps */
};

/* A ring: sighting number N is at N % capacity. */
struct journal {
    struct sighting *ring;
    size_t capacity;
    uint64_t total;
};

static inline uint64_t journal_oldest(const struct journal *journal)
{
    return journal->total > journal->capacity ? journal->total - journal->capacity : 0;
}

static inline struct sighting *journal_at(const struct journal *journal, uint64_t number)
{
    return &journal->ring[number % journal->capacity];
}

/* The object as a Deployment, StatefulSet or hook Job. NULL for anything else, and for NULL. */
static inline const struct workload *journal_subject(const struct object *object)
{
    const struct workload *workload = (const struct workload *)object;
    bool rolls = object && (object->kind == KIND_DEPLOYMENT || object->kind == KIND_STATEFUL_SET ||
                            (object->kind == KIND_JOB && hook_of(&workload->metadata).events));
    return rolls && workload->metadata.uid ? workload : NULL;
}
