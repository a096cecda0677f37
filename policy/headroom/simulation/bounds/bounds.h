/* Bounds: proofs by counting, which need no search. False only means that the proof does not apply. */
#pragma once

#include "policy/headroom/simulation/state.h"

bool bound_always_finishes(struct simulation *sim);
bool bound_never_finishes(struct simulation *sim);

/*
 * bound_always_finishes needs one of the first two and the third: the next pod always finds a node, and
 * passes the quota.
 */
bool slots_suffice(struct simulation *sim, struct controller *controller);
bool weights_suffice(struct simulation *sim, struct controller *controller);
bool quota_suffices(const struct simulation *sim, const struct controller *controller);

static inline void clear_sums(struct simulation *sim, const struct constraint *constraint)
{
    FOR_EACH (info, sim->node_infos)
        if ((*info)->domains[constraint->index])
            memset((*info)->domains[constraint->index]->sums, 0, sizeof(((struct domain *)NULL)->sums));
}
