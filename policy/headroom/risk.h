/* Finds what an at-risk verdict depends on. */
#pragma once

#include "policy/headroom/forecast.h"

/* For a scenario that is proven neither to finish nor to stall. `stalls` is what may_stall said. */
struct remark main_risk(struct evaluation *evaluation, const struct scenario *scenario,
                        const struct rollout_forecast *forecast, enum search_answer stalls);
