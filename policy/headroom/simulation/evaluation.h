/*
 * What the simulations of one judgement share, and its work budget. Work is counted in steps, not time, so
 * that the same question always gets the same answer. Each stage of a judgement gets an allowance out of the
 * budget.
 */
#pragma once

#include "policy/cluster/capacity_index.h"
#include "policy/cluster/helm_release.h"
#include "policy/headroom/headroom.h"

struct evaluation {
    const struct evidence *evidence;
    const struct headroom_rules *rules;
    struct arena *arena;
    int64_t work;       /* steps left of the allowance; searches give up below zero */
    int64_t reserve;    /* the rest of the budget; once that is gone too, the bounds give up as well */
    unsigned consulted; /* the assumptions that made a difference somewhere */
    const struct capacity_index *capacity_index; /* optional: worth making before many questions */
    struct release_members release;              /* what ASSUME_RELEASE_DROPS takes to be deleted */
    int64_t limit;                               /* optional: the steps for all judgements together */
    int64_t spent, begun_with; /* by the earlier judgements, and the present one's whole budget */
};

static inline void charge_work(struct evaluation *evaluation, int64_t steps)
{
    evaluation->work -= steps;
}

/* Starts a judgement. A budget below the usual one cuts only its searches short. */
static inline void evaluation_begin(struct evaluation *evaluation)
{
    evaluation->spent += evaluation->begun_with - (evaluation->work + evaluation->reserve);
    evaluation->work = 0;
    evaluation->reserve = max64(evaluation->rules->work_budget, HEADROOM_WORK_BUDGET);
    if (evaluation->limit)
        evaluation->reserve = min64(evaluation->reserve, evaluation->limit - evaluation->spent);
    evaluation->begun_with = evaluation->reserve;
}

/* Searches that follow may spend this fraction of the work budget, if the judgement has that much left. */
static inline void evaluation_allow(struct evaluation *evaluation, int64_t divisor)
{
    int64_t left = evaluation->work + evaluation->reserve;
    evaluation->work = min64(left, evaluation->rules->work_budget / divisor);
    evaluation->reserve = left - evaluation->work;
}

/* Ends the searches of the present allowance, and saves its steps. */
static inline void evaluation_forfeit(struct evaluation *evaluation)
{
    evaluation->reserve += evaluation->work + 1;
    evaluation->work = -1;
}

static inline bool evaluation_exhausted(const struct evaluation *evaluation)
{
    return evaluation->work + evaluation->reserve < 0;
}
