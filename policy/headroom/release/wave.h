/* Judges workloads that roll out together, after those of the earlier waves. */
#pragma once

#include "policy/headroom/judge.h"

typedef VECTOR(struct planned_change) change_vector;

struct release_evaluation {
    struct evaluation evaluation; /* its arena is the scratch one */
    struct arena *arena;
    change_vector changes; /* every rollout of the waves so far */
    int64_t limit, spent;  /* steps of work; 0 for no limit */
};

/* A finding for each of the changes from `first` on. */
struct finding *judge_wave(struct release_evaluation *release, size_t first);
/* A workload that is not among the changes: once those cannot move, or else at any moment of their rollout.
 */
struct finding judge_beside(struct release_evaluation *release, struct change change, bool waits);
