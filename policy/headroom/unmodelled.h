/* What a rollout depends on that the simulation does not model. Any such factor lowers `fits` to `at-risk`.
 */
#pragma once

#include "policy/headroom/simulation/simulation.h"

/* Which stalls a factor might prevent, so that they are no longer proven. */
enum factor_scope {
    PREVENTS_NO_STALL,    /* it can only hinder */
    PREVENTS_NODE_STALLS, /* but none that a quota or an exclusive claim causes */
    PREVENTS_ANY_STALL,
};

struct unmodelled_factors {
    remark_vector remarks;
    enum factor_scope scope; /* the widest */
};

struct unmodelled_factors unmodelled_factors_of(const struct evidence *evidence, struct change change,
                                                const struct rollout_preview *preview, struct arena *arena);
