/* Sums over the whole cluster. They inform; no verdict rests on them. */
#include "policy/cluster/cluster.h"

struct cluster_totals cluster_totals(const struct cluster *cluster, const char *except_ns)
{
    struct cluster_totals totals = {0};
    FOR_EACH (state, cluster->nodes)
        if ((*state)->node->ready && !(*state)->node->cordoned)
            for (size_t i = 0; i < CORE_RESOURCES; i++)
                totals.free[i] = saturating_add(totals.free[i], max64(0, (*state)->free[i]));
    FOR_EACH (group, cluster->pending)
        for (size_t i = 0; i < CORE_RESOURCES && !text_equal((*group)->pod_class->ns, except_ns); i++) {
            int64_t demand =
                saturating_multiply((*group)->pod_class->spec->request.core[i], (int64_t)(*group)->pending);
            totals.pending[i] = saturating_add(totals.pending[i], demand);
        }
    return totals;
}
