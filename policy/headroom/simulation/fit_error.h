/* Why no node takes a pod, node by node. */
#pragma once

#include "policy/headroom/simulation/moves.h"

/* Fills in the cause, the fit error, and the nodes on which fixes are worth trying. */
void diagnose_fit_error(struct stall_diagnosis *stall, struct simulation *sim, struct next_pod pod);
