/*
 * The rollouts under way. Its work is in proportion to the changes and to these rollouts: it walks the
 * settled workloads only to catch up, at the start or after the event ring has overflowed.
 */
#pragma once

#include "policy/outcome/event_ring.h"
#include "policy/outcome/stall.h"

/* All zeroes is a new tracker. The next leader restores the first four members from the record. */
struct rollout_tracker {
    struct table rollouts;        /* on the heap, by uid */
    bool whole;                   /* no rollout that was under way is missing from them */
    int64_t versions[KIND_COUNT]; /* the resourceVersion up to which each kind has been dealt with */
    kind_set versioned;           /* the kinds for which that is known */

    bool caught_up;
    uint64_t cursor; /* in the event ring */
};

/* Handles the new events, which must end at the evidence's state. Gives the time for the next call. */
int64_t tracker_advance(struct rollout_tracker *tracker, const struct event_ring *events,
                        struct outcome_inputs *inputs);

/* Keeps a copy, unless that uid has a tracked rollout. NULL when memory runs out. */
struct tracked_rollout *tracker_add(struct rollout_tracker *tracker, const struct tracked_rollout *tracked);
void tracker_free(struct rollout_tracker *tracker);
