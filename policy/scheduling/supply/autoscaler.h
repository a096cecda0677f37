/* Whether something may add a node for a pod. Refusing would prevent the Pending pod that makes it do so. */
#pragma once

#include "policy/scheduling/filters/filters.h"

enum node_source {
    SOURCE_NONE,
    SOURCE_NODE_POOL,
    SOURCE_KARPENTER, /* by its labels on nodes, with no NodePool in sight */
    SOURCE_CLUSTER_AUTOSCALER,
    SOURCE_CONFIGURED, /* headroom.autoscaledNodes */
    SOURCE_UNREADABLE_POOLS,
    SOURCE_UNREADABLE_STATUS,
};

struct node_supply {
    enum node_source source;
    const char *pool;
    const char *exhausted; /* the resource at whose limit a pool is that would suit the pod otherwise */
};

struct node_supply node_supply_for(const struct evidence *evidence, const struct selector *autoscaled_nodes,
                                   const struct pod_spec *spec, struct arena *arena);
/* The first NodePool that suits the pod and is, or is not, at a limit. */
struct node_supply node_pool_for(const struct evidence *evidence, const struct pod_spec *spec, bool exhausted,
                                 struct arena *arena);

/* Whether the node, once it is Ready, empty and without the taints that `will_lose` picks, could take the
 * pod. */
bool empty_node_takes(struct node node, const struct pod_spec *spec,
                      bool (*will_lose)(const struct taint *taint));
