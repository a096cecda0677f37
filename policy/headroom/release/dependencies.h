/* A hook that needs an object which its release creates only afterwards waits for ever, and so does the
 * release. */
#pragma once

#include "policy/headroom/release/order.h"

struct dependency_check {
    const struct evidence *evidence; /* before the release */
    const struct release *release;
    const struct release_order *order;
    struct arena *arena;
};

/* Changes the workload's finding if it needs such an object. */
void check_dependencies(const struct dependency_check *check, const struct application *workload,
                        struct finding *finding);
