#include "policy/cluster/helm_release.h"

#include "policy/cluster/evidence.h"

static bool same_annotation(const struct workload *a, const struct workload *b, const char *key)
{
    return text_equal(label_value(a->metadata.annotations, key), label_value(b->metadata.annotations, key));
}

static bool in_same_release(const struct workload *a, const struct workload *b)
{
    return same_annotation(a, b, RELEASE_NAME_KEY) && same_annotation(a, b, RELEASE_NAMESPACE_KEY);
}

static void add_workloads(struct release_members *members, const struct namespace_index *in_ns,
                          const struct workload *workload, struct arena *arena)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (kind_keeps_revisions(kind))
            FOR_EACH_ENTRY (entry, &in_ns->objects[kind]) {
                const struct workload *other = entry->value;
                if (in_same_release(other, workload) && !same_object(&other->object, &workload->object))
                    APPEND(arena, members->workloads, other);
            }
}

group_vector release_other_pods(const struct cluster *cluster, const char *ns, const char *name,
                                struct arena *arena)
{
    group_vector groups = {0};
    FOR_EACH (group, cluster_namespace(cluster, ns)->groups) {
        const struct pod_class *pod_class = (*group)->pod_class;
        struct owner owner = pod_class->owner;
        bool unknown = owner.kind == KIND_OTHER ||
                       (KINDS[owner.kind].per_node && !cluster_find(cluster, owner.kind, ns, owner.name));
        if (unknown && text_equal(label_value(pod_class->labels, RELEASE_INSTANCE_LABEL), name))
            APPEND(arena, groups, *group);
    }
    return groups;
}

struct release_members release_members_beside(const struct cluster *cluster, const struct workload *workload,
                                              bool all_namespaces, struct arena *arena)
{
    struct release_members members = {0};
    const char *name = label_value(workload->metadata.annotations, RELEASE_NAME_KEY);
    if (!name)
        return members;
    const struct namespace_index *own = cluster_namespace(cluster, workload->object.ns);
    if (all_namespaces)
        FOR_EACH_ENTRY (entry, &cluster->namespaces)
            add_workloads(&members, entry->value, workload, arena);
    else
        add_workloads(&members, own, workload, arena);
    members.other_pods = release_other_pods(cluster, workload->object.ns, name, arena);
    return members;
}
