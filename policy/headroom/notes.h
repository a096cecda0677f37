/* Notes on a rollout that fits, but not with ease. */
#pragma once

#include "policy/headroom/simulation/simulation.h"

/*
 * That it fits only by preemption, or with little to spare. Victims left without a node put it at risk.
 */
void note_tightness(struct evaluation *evaluation, const struct scenario *scenario, struct finding *finding);
