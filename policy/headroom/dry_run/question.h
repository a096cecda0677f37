/* What to ask the API server about a workload's pod, and what its release does to the worth of the answer. */
#pragma once

#include "policy/cluster/pod_answer.h"
#include "policy/headroom/release/release.h"

/* It points at the spec of the desired template, but not into the cluster. */
struct pod_question {
    struct pod_answer answer;              /* with a text already, it is not to be asked */
    int64_t first_ordinal, unused_ordinal; /* of a StatefulSet */
    bool exists;                           /* the workload is in the cluster */
    bool from_manifest;                    /* so applying it may leave fields that others wrote */
    bool limits_change;    /* the release adds, changes or drops a quota or a LimitRange of its namespace */
    bool model_rejects;    /* which it says better, and with fixes */
    int64_t newest_pod_ms; /* when the workload's newest pod was created, or 0 */
};

/* What a release brings. All zeroes stands for a change that comes alone. */
struct release_contents {
    struct table objects;  /* by manifest_key */
    struct table repeated; /* the keys that it has twice */
    struct table limited;  /* the namespaces whose quotas or LimitRanges it changes */
    bool brings_mutators;
};
struct release_contents release_contents_of(const struct cluster *cluster, const struct release *release,
                                            struct arena *arena);

struct pod_question pod_question_of(const struct evidence *evidence, const struct release_contents *release,
                                    struct change change, struct arena *arena);
