/* The pods that a workload has now, sorted into those that a change keeps and those that it replaces. */
#pragma once

#include "policy/workloads/change.h"

struct owned_pod {
    const struct pod *pod;           /* neither finished nor terminating */
    const struct revision *revision; /* NULL when it is not known */
    bool current;                    /* it has the desired template already */
};

struct revision_history {
    VECTOR(struct owned_pod) pods;
    const char *hash;                     /* of the desired template's revision, if that exists */
    const struct revision *newest_active; /* the newest ReplicaSet that is not at zero */
    int64_t active_sets;
    int64_t uncreated_old;    /* pods that old ReplicaSets want but do not have */
    const struct pod *sample; /* a pod, and the spec that it was made from; or NULL */
    const struct pod_spec *sample_template;
    group_vector predecessor; /* the pods of a deleted workload of its name */
    bool had_predecessor;     /* it has left pods or revisions behind, to be deleted or adopted */
    bool may_adopt_current;   /* it may adopt pods whose template is unknown, and may be the desired one */
};

struct revision_history revision_history_of(const struct cluster *cluster, struct change change,
                                            struct arena *arena);

/* Whether a reference names the changed workload itself, and not a deleted one of its name. */
bool change_owns(struct change change, struct owner owner);
