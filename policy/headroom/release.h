/* Judges a release as one: pre-hooks in order, then its workloads together, then post-hooks. */
#pragma once

#include "policy/headroom/headroom.h"

enum release_operation { RELEASE_EITHER, RELEASE_INSTALL, RELEASE_UPGRADE };

struct release {
    object_list objects; /* every decoded manifest */
    enum release_operation operation;
};

struct release_findings {
    VECTOR(struct finding) findings; /* in the order in which they would run */
    text_vector hook_order;          /* the names of the hooks that run */
    enum verdict verdict;            /* the worst */
};

struct release_findings release_judge(const struct evidence *evidence, const struct headroom_rules *rules,
                                      const struct release *release, struct arena *arena);
