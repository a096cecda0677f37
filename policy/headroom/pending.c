#include "policy/headroom/pending.h"

#include "policy/headroom/judge.h"

static const struct workload *rolling_owner(const struct cluster *cluster, const struct pod *pod)
{
    struct owner owner = pod->pod_class->owner;
    if (owner.kind == KIND_REPLICA_SET) {
        const struct revision *set = cluster_find(cluster, KIND_REPLICA_SET, pod->object.ns, owner.name);
        owner = set ? set->owner : owner;
    }
    return kind_rolls_out(owner.kind) && owner.name
               ? cluster_find(cluster, owner.kind, pod->object.ns, owner.name)
               : NULL;
}

/* Any other pod is judged as a new Job that runs one like it. */
static struct change change_for(const struct cluster *cluster, const struct pod *pod, struct arena *arena)
{
    const struct workload *owner = rolling_owner(cluster, pod);
    if (owner)
        return (struct change){owner, owner};
    struct workload *job = NEW(arena, struct workload);
    *job = (struct workload){.object = {KIND_JOB, pod->object.ns, pod->object.name},
                             .pod = {.labels = pod->pod_class->labels, .spec = pod->pod_class->spec},
                             .replicas = 1};
    return (struct change){job, NULL};
}

text_vector pending_pod_explain(const struct evidence *evidence, const struct headroom_rules *rules,
                                const char *ns, const char *pod_name, struct arena *arena)
{
    text_vector lines = {0};
    const struct pod *pod =
        evidence_unusable(evidence) ? NULL : cluster_find(evidence->cluster, KIND_POD, ns, pod_name);
    if (!pod || pod->node_name)
        return lines;
    struct change change = change_for(evidence->cluster, pod, arena);
    struct finding finding = headroom_judge(evidence, rules, change, arena);
    /* The pod has passed its quotas already. Only the Job that stands in for it has not. */
    if (!change.current && finding.cause == CAUSE_QUOTA)
        return lines;
    FOR_EACH (reason, finding.reasons)
        APPEND(arena, lines, *reason);
    FOR_EACH (fix, finding.fixes)
        APPEND(arena, lines,
               arena_printf(arena, "%s: %s", fix == finding.fixes.items ? "fix" : "or", fix->message));
    return lines;
}
