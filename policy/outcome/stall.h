/* Why a rollout makes no progress: for lack of room, or for another reason. */
#pragma once

#include "policy/headroom/headroom.h"
#include "policy/outcome/tracked_rollout.h"

/* Both are times without progress. */
struct outcome_rules {
    int64_t stall_ms, fail_ms;
};

struct outcome_event {
    struct tracked_rollout *tracked;
    struct outcome outcome;
    int64_t time_ms;
    int64_t duration_ms; /* negative if it is not known */
};

struct outcome_inputs {
    const struct evidence *evidence;
    const struct headroom_rules *headroom;
    struct outcome_rules rules;
    int64_t now_ms;
    struct arena *arena;
    /* The tracker calls it with each outcome. It may not unwind, or keep the event. */
    void (*on_outcome)(void *context, const struct outcome_event *event);
    void *context;
    unsigned simulations; /* counts up */
};

/* When stall_check is next worth a call. */
int64_t stall_due_ms(const struct tracked_rollout *tracked, struct outcome_rules rules);
/*
 * An outcome that has not been reported yet, or none. It is never final, and its text is in the arena.
 * It never unwinds.
 */
struct outcome stall_check(struct tracked_rollout *tracked, const struct workload *live,
                           struct outcome_inputs *inputs);
