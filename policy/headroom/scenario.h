/* A question to the simulation: changes that roll out together, under some assumptions. */
#pragma once

#include "policy/headroom/headroom.h"
#include "policy/headroom/helm_release.h"
#include "policy/headroom/hopes.h"
#include "policy/headroom/outline.h"

/* What the simulations of one judgement share. */
struct trial {
    const struct evidence *evidence;
    const struct headroom_rules *rules;
    struct arena *arena;
    int64_t work;       /* steps left; searches give up below zero */
    int64_t reserve;    /* the judgement's further steps; once they are gone too, so do the bounds */
    unsigned consulted; /* the hopes that made a difference somewhere */
    const struct outlines *outlines; /* optional: worth making before many questions */
    struct release_members release;  /* what HOPE_RELEASE_DROPS takes to be deleted */
};

struct part {
    struct change change;
    bool judged; /* the question is whether all judged parts finish */
    bool last;   /* a hook that starts when the other parts cannot move */
};

struct grant {
    const char *quota; /* NULL for room on the node */
    const char *resource;
    int64_t units;
};

/* An imagined difference from the evidence, to try a fix or to measure a margin. */
struct tweak {
    int64_t extra_cpu; /* for each judged pod, on nodes only */
    const struct node_state *roomier, *uncordoned;
    SLICE(struct grant) grants;
    const struct pod *deleted;
    bool surge_only; /* a Deployment has finished once its first surge runs beside all its old pods */
};

struct scenario {
    SLICE(struct part) parts;
    unsigned hopes;
    bool no_preemption;
    bool nodes_unknown; /* something unmodelled places the pods, so only quotas and claims can stop them */
    struct tweak tweak;
};

enum answer { ANSWER_NO, ANSWER_YES, ANSWER_OUT_OF_BUDGET };

/* Neither leaves anything in the arena. */
enum answer may_stall(struct trial *trial, const struct scenario *scenario);
enum answer may_finish(struct trial *trial, const struct scenario *scenario);
/* With the scenario's hopes, or without some of those that can hinder too. Only this proves a stall. */
enum answer may_finish_somehow(struct trial *trial, const struct scenario *scenario);
/* Only the cheapest proofs, which read no more nodes than they need. False means nothing. */
bool plainly_finishes(struct trial *trial, const struct scenario *scenario);

/* Starts a judgement. A budget below the usual one cuts only its searches short. */
static inline void trial_begin(struct trial *trial)
{
    trial->work = 0;
    trial->reserve = max64(trial->rules->work_budget, HEADROOM_WORK_BUDGET);
}

/* Searches that follow may spend this fraction of the work budget, if the judgement has that much left. */
static inline void trial_allow(struct trial *trial, int64_t divisor)
{
    int64_t left = trial->work + trial->reserve;
    trial->work = min64(left, trial->rules->work_budget / divisor);
    trial->reserve = left - trial->work;
}

/* Ends the searches of the present allowance, and saves its steps. */
static inline void trial_forfeit(struct trial *trial)
{
    trial->reserve += trial->work + 1;
    trial->work = -1;
}

static inline bool trial_exhausted(const struct trial *trial)
{
    return trial->work + trial->reserve < 0;
}
