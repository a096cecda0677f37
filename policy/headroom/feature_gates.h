/* No API tells which feature gates the controllers and the scheduler have, so `fits` must hold either way. */
#pragma once

#include "policy/headroom/simulation/simulation.h"

/* For a scenario that finishes with the gates off: adds a reason for each with which it may not. */
void add_gate_risks(struct evaluation *evaluation, const struct scenario *scenario, unsigned consulted,
                    remark_vector *reasons);
