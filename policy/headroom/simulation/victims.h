/* Which pods a finished rollout has preempted, and whether their replacements find a node. */
#pragma once

#include "policy/headroom/simulation/state.h"

/*
 * `rooms` is what each node has left at the end, by node and resource, with every pod that could be preempted
 * taken as gone. It is used up. `entered` marks the nodes that got one of the judged pods.
 */
struct preemption_estimate sim_find_victims(struct simulation *sim, int64_t *rooms, const bool *entered);
