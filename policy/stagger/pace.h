/* Spaces the starts that the leader makes, of gated pods or of sleeping workloads, by their group's pace. */
#pragma once

#include "policy/base/table.h"
#include "policy/stagger/group.h"

/* It delays the group's next start for `interval_ms`, and counts against the limit for at most `hold_ms`. */
struct paced_start {
    const char *group, *ns;
    const char *name; /* a pod's name, or a workload's kind and name, as in `Deployment/api` */
    int64_t time_ms, interval_ms, hold_ms;
};
typedef VECTOR(struct paced_start) paced_starts;

/* What became of a write that an earlier plan asked for. */
enum send_state {
    SEND_READY,       /* it may be sent now */
    SEND_DONE,        /* it was sent, though the cache does not show it yet */
    SEND_BACKING_OFF, /* it failed a moment ago */
};

struct pace {
    struct table groups; /* start with `{.arena = arena}` */
    int64_t now_ms;
};

/* Counts an earlier start, which may be `unfinished`. It is added to `kept` while it still matters. */
void pace_count(struct pace *pace, struct paced_start start, bool unfinished, paced_starts *kept);
/*
 * If the group may start something now, fills in all of `start` but its namespace and name. Otherwise it
 * lowers `next_ms` to when the group may.
 */
bool pace_take_turn(struct pace *pace, const struct stagger_group *group, struct paced_start *start,
                    int64_t *next_ms);
