#pragma once

#include "policy/headroom/simulation/moves.h"

/* What holds the judged rollout up in the present state. Unless `stuck`, only that its place was not found.
 */
const struct stall_diagnosis *diagnose_state(struct simulation *sim, bool stuck);
