/* A depth-first search over everything that the controllers and the scheduler may choose. */
#pragma once

#include "policy/headroom/simulation/moves.h"

enum search_goal { GOAL_FINISHED, GOAL_STALLED };

/* Whether some order of moves reaches that goal. If so, the simulation is left in that state. */
enum search_answer search_for(struct simulation *sim, enum search_goal wanted);
