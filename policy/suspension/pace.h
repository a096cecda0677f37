/* Spaces wakes by their stagger group's interval and limit. A start is named like `Deployment/api`. */
#pragma once

#include "policy/suspension/member.h"

struct pace {
    struct table groups; /* start with `{.arena = arena}` */
    int64_t now_ms;
};

/* The workload that a start is of, or NULL. */
const struct workload *pace_workload(const struct cluster *cluster, const struct paced_start *start);

/* Counts an earlier start, whose workload may be `unfinished`. False once it no longer matters. */
bool pace_count(struct pace *pace, const struct paced_start *start, bool unfinished);

/* Fills in the step's start if it is its turn. Otherwise lowers `next_ms` to when it may be. */
bool pace_take_turn(struct pace *pace, const struct stagger_group *group, struct step *step,
                    int64_t *next_ms);
