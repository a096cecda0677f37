/* VolumeRestrictions (satisfyReadWriteOncePod): a ReadWriteOncePod claim serves one pod in the whole cluster.
 */
#include "policy/cluster/evidence.h"
#include "policy/scheduling/filters/filters.h"

bool share_exclusive_claim(const struct evidence *evidence, const struct pod_class *a,
                           const struct pod_class *b)
{
    if (!text_equal(a->ns, b->ns))
        return false;
    FOR_EACH (name, a->spec->claims) {
        if (!text_listed(b->spec->claims, *name))
            continue;
        const struct claim *claim = evidence_find(evidence, KIND_CLAIM, a->ns, *name);
        if (claim && claim->request.access.once_pod)
            return true;
    }
    return false;
}

bool has_exclusive_claim(const struct evidence *evidence, const struct pod_class *pod_class)
{
    return share_exclusive_claim(evidence, pod_class, pod_class);
}
