/* The order in which a release's objects are applied. */
#pragma once

#include "policy/headroom/release/release.h"
#include "policy/model/hook.h"

enum release_phase { PHASE_PRE_HOOKS, PHASE_MAIN, PHASE_POST_HOOKS };

/* A hook for both phases is applied twice. */
struct application {
    const struct manifest *manifest;
    enum release_phase phase;
    int32_t weight; /* or sync wave */
    size_t step;    /* those of one step are applied together, and the next step waits for them */
};

struct release_order {
    VECTOR(struct application) applications; /* in order */
    struct table first_by_key;               /* each object's first application, by manifest_key */
    bool by_argo;   /* it has Argo CD's annotations, and Helm is not known to apply it */
    bool has_waves; /* its main phase has several steps */
};

/* Without `honour_waves`, the main phase is one step, as it is for kubectl and Helm. */
struct release_order release_order_of(const struct release *release, bool honour_waves, struct arena *arena);
