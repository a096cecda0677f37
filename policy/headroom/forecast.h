/* What will most likely happen to a rollout for which there is no proof. */
#pragma once

#include "policy/headroom/simulation/simulation.h"

/* The scenario's own assumptions are replaced by those that usually hold. */
struct likely_ending forecast_of(struct evaluation *evaluation, const struct scenario *scenario);
