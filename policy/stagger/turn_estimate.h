/* Estimates when a change may start, given those that run and those that wait ahead of it. */
#pragma once

#include "policy/stagger/queue.h"

struct turn_estimate {
    int64_t ahead, running;
    bool clear;        /* it can start at `spaced_ms` without passing the limit or holding up anyone ahead */
    int64_t spaced_ms; /* the interval after the last start, or now */
    int64_t paced_ms;  /* its turn by the interval alone, which is certain */
    int64_t likely_ms; /* its turn by the limit too, which rests on how long rollouts take */
};

/* `position` is its index among the waiters, or their count for a newcomer. */
struct turn_estimate estimate_turn(const struct queue *queue, const struct stagger_group *group,
                                   const struct rollout *rollout, size_t position, int64_t now_ms);

bool same_workload(const struct rollout *a, const struct rollout *b);
