#include "policy/admission/strictness.h"

static void refuse(struct finding *finding, struct remark reason, struct arena *arena)
{
    APPEND(arena, finding->reason_data, reason);
    finding->refused = true;
    finding_explain(finding, arena);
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
    if (first)
        refuse(finding,
               (struct remark){others ? REMARK_UNHEALTHY_NODES : REMARK_UNHEALTHY_NODE,
                               first->object.name,
                               NULL,
                               {first->ready, others, others > 1}},
               arena);
}

/* The pods that it runs beyond today's: at the end, or for a surge that it cannot do without. */
static int64_t extra_pods(struct change change, int64_t new_pods)
{
    if (!change.current || traits_of(change.desired)->runs_to_completion)
        return new_pods;
    bool must_surge = workload_surge(change.desired) > 0 && workload_unavailable(change.desired) == 0;
    return min64(new_pods, max64(change.desired->replicas - change.current->replicas, must_surge));
}

static void reserve_pending(const struct cluster *cluster, struct change change, struct finding *finding,
                            struct arena *arena)
{
    struct cluster_totals totals = cluster_totals(cluster, change.desired->object.ns);
    for (size_t i = 0; i < CORE_RESOURCES; i++) {
        const char *resource = CORE_RESOURCE_NAMES[i];
        int64_t demand = saturating_multiply(finding->needed.core[i], extra_pods(change, finding->new_pods));
        if (demand <= 0 || totals.pending[i] <= 0 || demand <= totals.free[i] - totals.pending[i])
            continue;
        refuse(
            finding,
            REMARK(PENDING_DEMAND, .name = resource, .numbers = {demand, totals.free[i], totals.pending[i]}),
            arena);
        return;
    }
}

void strictness_apply(const struct strictness *strict, const struct cluster *cluster, struct finding *finding,
                      struct arena *arena)
{
    enum verdict verdict = finding->verdict;
    finding->refused = verdict == VERDICT_STALLS || (verdict == VERDICT_AT_RISK && strict->refuse_at_risk) ||
                       (verdict == VERDICT_UNKNOWN && strict->refuse_unknown);
    if (verdict == VERDICT_UNKNOWN || finding->new_pods == 0)
        return;
    if (strict->reserve_pending)
        reserve_pending(cluster, (struct change){finding->workload, finding->current}, finding, arena);
    if (strict->require_healthy_nodes)
        require_healthy_nodes(cluster, finding, arena);
}
