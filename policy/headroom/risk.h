/* Finds what an at-risk verdict depends on. */
#pragma once

#include "policy/headroom/simulation/simulation.h"

/* For a scenario that is proven neither to finish nor to stall. `stalls` is what may_stall said. */
struct remark deciding_risk(struct evaluation *evaluation, const struct scenario *scenario,
                            const struct pod_spec *spec, enum search_answer stalls);
