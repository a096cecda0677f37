/* Which verdicts count as a refusal: proven stalls, and whatever the strict switches add. */
#pragma once

#include "policy/headroom/headroom.h"

struct strictness {
    bool refuse_at_risk, refuse_unknown;
    bool reserve_pending;       /* set aside the summed demand of other namespaces' pending pods */
    bool require_healthy_nodes; /* refuse while any node is cordoned or not Ready */
    bool require_atomic;        /* read by `check --helm` */
};

/* Sets `refused`, and says why where the verdict does not. */
void strictness_apply(const struct strictness *strict, const struct cluster *cluster, struct finding *finding,
                      struct arena *arena);
