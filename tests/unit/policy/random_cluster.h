/* Small clusters near their limits that mix every modelled feature, for property tests. */
#pragma once

#include "fixture.h"
#include "policy/headroom/simulation/simulation.h"

/* Fills the fixture. The scenario has up to three changes, and judges at least the first. */
struct scenario random_cluster(uint64_t seed);

/* How many seeds a property tries: `usual`, times BERTH_TEST_EFFORT if that is set. */
uint64_t seed_count(uint64_t usual);
