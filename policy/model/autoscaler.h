/* What Karpenter and the cluster autoscaler publish about the nodes that they may add. */
#pragma once

#include "policy/model/pod.h"

#define NODE_POOL_LABEL "karpenter.sh/nodepool"
#define NODE_POOL_HASH_KEY "karpenter.sh/nodepool-hash"
#define STATUS_UPDATED_KEY "cluster-autoscaler.kubernetes.io/last-updated"
#define CLUSTER_API_MACHINE_KEY "cluster.x-k8s.io/machine"
#define OPENSHIFT_MACHINE_KEY "machine.openshift.io/machine"

/* A requirement's minValues. */
struct least_values {
    const char *key;
    int64_t count;
};

struct node_pool {
    struct object object;
    label_set labels;             /* of its template, and the one that names its NodeClass */
    struct selector requirements; /* Gte and Lte are rewritten as Gt and Lt */
    SLICE(struct least_values) least_values;
    taint_list taints, startup_taints;
    resource_list limits, used; /* `used` sums the capacity of its nodes, those in flight included */
    const char *provider;       /* the API group of its NodeClass */
    const char *hash;           /* of its template; a node with another has drifted */
    int64_t expire_after_ms;    /* 0 for never */
    int32_t weight, replicas;
    bool is_static; /* it has `replicas` nodes, however many pods are Pending */
    bool deleting, not_ready, registration_fails, never_consolidates;
    bool malformed; /* none of the above can be trusted */
};

/* One node group of the cluster autoscaler. */
struct scaling_group {
    const char *name;
    const char *error; /* why it is backing off, or NULL */
    int32_t target, max_size;
    int32_t registered, not_started, never_registered;
    bool backing_off, unhealthy;
};

struct autoscaler_status {
    struct object object;
    SLICE(struct scaling_group) groups; /* none while it starts, or when its text is malformed */
    int64_t updated_ms;                 /* 0 if it does not say */
    bool unhealthy;                     /* so many nodes are unready that it scales nothing */
};
