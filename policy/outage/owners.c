#include "policy/outage/owners.h"

struct top_owner top_owner_of(const struct cluster *cluster, const struct pod_class *pod_class)
{
    struct owner owner = pod_class->owner;
    const char *ns = pod_class->ns;
    const struct revision *set = owner.name && owner.kind == KIND_REPLICA_SET
                                     ? cluster_find(cluster, KIND_REPLICA_SET, ns, owner.name)
                                     : NULL;
    if (set && !set->owner.name)
        return (struct top_owner){set->object, .replica_set = set};
    owner = set ? set->owner : owner;
    return (struct top_owner){{owner.kind, ns, owner.name},
                              .workload =
                                  owner.name && KINDS[owner.kind].workload && !KINDS[owner.kind].per_node
                                      ? cluster_find(cluster, owner.kind, ns, owner.name)
                                      : NULL};
}
