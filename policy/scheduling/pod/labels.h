/* The labels that controllers add to their pods, and the pods that those make invalid. */
#pragma once

#include "policy/scheduling/pod/effective.h"

#define POD_NAME_LABEL "statefulset.kubernetes.io/pod-name"
#define POD_INDEX_LABEL "apps.kubernetes.io/pod-index"
#define JOB_INDEX_LABEL "batch.kubernetes.io/job-completion-index"

/* A StatefulSet's later pods are simulated without their own labels, which would take quadratic time. */
enum { MOST_LABELLED_ORDINALS = 32 };
/* A revision's hash has 1 to 10 characters. */
enum { LONGEST_LABEL_VALUE = 63, LONGEST_HASH = 10 };

/* Those that all pods of a revision have. `hash` is NULL for a revision that does not exist yet. */
label_set pod_labels(const struct workload *workload, label_set written, const char *hash,
                     struct arena *arena);
/* Adds those of one pod of a StatefulSet. */
label_set ordinal_labels(const struct workload *set, label_set shared, int64_t ordinal, struct arena *arena);

/* `labels` are from pod_labels, for that template and hash. */
struct rejection label_rejection(const struct workload *workload, const struct pod_template *written,
                                 label_set labels, const char *hash, struct arena *arena);

/* The first of `keys` that the pod's required affinity or spread reads on other pods, or NULL. */
const char *label_read_by(const struct pod_spec *spec, text_list keys);
/* The same for the existing pods whose anti-affinity may select pods of that namespace. */
const char *label_read_by_others(const struct cluster *cluster, const char *ns, text_list keys);
/* The labels that differ between one workload's pods. */
text_list labels_of_each_pod(const struct workload *workload);
