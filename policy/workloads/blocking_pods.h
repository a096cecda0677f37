/* A workload's own pods that its controller would wait for, perhaps for ever. */
#pragma once

#include "policy/workloads/change.h"

/* Each is the first of its sort, or NULL. */
struct blocking_pods {
    const struct pod *stuck;       /* it must be gone, and its node is not Ready */
    const struct pod *unready_old; /* OrderedReady: not even a corrected template replaces it */
    const struct pod *unready;     /* a StatefulSet waits for it before it goes on */
};

struct blocking_pods blocking_pods_of(const struct evidence *evidence, struct change change,
                                      struct arena *arena);
