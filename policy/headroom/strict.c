#include "policy/headroom/strict.h"

#include <inttypes.h>

static void refuse(struct finding *finding, const char *cause, const char *reason, struct arena *arena)
{
    const struct object *object = &finding->workload->object;
    if (finding->reasons.count == 0) {
        finding->cause = cause;
        finding->summary = arena_printf(arena, "%s %s/%s is refused by a strict switch: %s.",
                                        KINDS[object->kind].name, object->ns, object->name, reason);
    }
    APPEND(arena, finding->reasons, reason);
    finding->refused = true;
}

static void require_healthy_nodes(const struct cluster *cluster, struct finding *finding, struct arena *arena)
{
    const struct node *first = NULL;
    int64_t others = -1;
    FOR_EACH (state, cluster->nodes) {
        const struct node *node = (*state)->node;
        if (node->ready && !node->cordoned)
            continue;
        others++;
        first = !first || strcmp(node->object.name, first->object.name) < 0 ? node : first;
    }
    if (!first)
        return;
    const char *more = others ? arena_printf(arena, ", and %" PRId64 " more node%s cordoned or not Ready",
                                             others, others == 1 ? " is" : "s are")
                              : "";
    refuse(finding, "unhealthy-node",
           arena_printf(arena, "node %s is %s%s", first->object.name, first->ready ? "cordoned" : "not Ready",
                        more),
           arena);
}

/* The pods that it runs beyond today's: at the end, or for a surge that it cannot do without. */
static int64_t extra_pods(struct change change, int64_t new_pods)
{
    if (!change.current || change.desired->object.kind == KIND_JOB)
        return new_pods;
    bool must_surge = workload_surge(change.desired) > 0 && workload_unavailable(change.desired) == 0;
    return min64(new_pods, max64(change.desired->replicas - change.current->replicas, must_surge));
}

static void reserve_pending(const struct cluster *cluster, struct change change, struct finding *finding,
                            struct arena *arena)
{
    struct cluster_totals totals = headroom_totals(cluster, change.desired->object.ns);
    for (size_t i = 0; i < CORE_RESOURCES; i++) {
        const char *resource = CORE_RESOURCE_NAMES[i];
        int64_t demand = saturating_multiply(finding->needed.core[i], extra_pods(change, finding->new_pods));
        if (demand <= 0 || totals.pending[i] <= 0 || demand <= totals.free[i] - totals.pending[i])
            continue;
        refuse(finding, "pending-demand",
               arena_printf(arena,
                            "it needs %s %s, and of the %s that is free, %s is set aside for other "
                            "namespaces' pending pods",
                            quantity_format(arena, resource, demand), resource,
                            quantity_format(arena, resource, totals.free[i]),
                            quantity_format(arena, resource, totals.pending[i])),
               arena);
        return;
    }
}

void strict_apply(const struct evidence *evidence, const struct strictness *strict, struct change change,
                  struct finding *finding, struct arena *arena)
{
    enum verdict verdict = finding->verdict;
    finding->refused = verdict == VERDICT_STALLS || (verdict == VERDICT_AT_RISK && strict->refuse_at_risk) ||
                       (verdict == VERDICT_UNKNOWN && strict->refuse_unknown);
    if (verdict == VERDICT_UNKNOWN || finding->new_pods == 0)
        return;
    if (strict->reserve_pending)
        reserve_pending(evidence->cluster, change, finding, arena);
    if (strict->require_healthy_nodes)
        require_healthy_nodes(evidence->cluster, finding, arena);
}
