/*
 * What the evidence leaves open. With no hope granted, a rollout that always finishes `fits`. With all of
 * them granted, one that never finishes `stalls`. Anything between is `at-risk`, and the hope that decides is
 * named.
 */
#pragma once

#include "policy/model/basics.h"

enum hope {
    HOPE_HOLDS_LAPSE = 1 << 0,
    HOPE_NOT_MUTATED = 1 << 1,
    HOPE_LOW_DEFAULTS = 1 << 2,
    HOPE_JOBS_END = 1 << 3,
    HOPE_TAINTS_TOLERATED = 1 << 4,
    HOPE_PENDING_STAY = 1 << 5,
    HOPE_QUOTA_SETTLES = 1 << 6,
    HOPE_WIDE_PREEMPTION = 1 << 7,
    HOPE_NODES_RECOVER = 1 << 8,
    HOPE_NEW_NODE = 1 << 9,
    HOPE_FILLED_LATE = 1 << 10,
    HOPE_UNWANTED_GO = 1 << 11,
    HOPE_RELEASE_DROPS = 1 << 12,
    HOPE_TAINTS_LIFT = 1 << 13,
    ALL_HOPES = (1 << 14) - 1,
};

/* These can hinder too: a held change may free room, and a pending pod may be what attracts. */
enum {
    TWO_SIDED_HOPES =
        HOPE_HOLDS_LAPSE | HOPE_NOT_MUTATED | HOPE_PENDING_STAY | HOPE_UNWANTED_GO | HOPE_RELEASE_DROPS
};

struct hopes {
    unsigned granted, consulted;
};

/* Ask only where the answer makes a difference: a hope that nobody consulted is not tried. */
static inline bool hoping(struct hopes *hopes, enum hope hope)
{
    hopes->consulted |= hope;
    return hopes->granted & hope;
}
