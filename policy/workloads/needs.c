#include "policy/workloads/needs.h"

#define STORAGE_KINDS                                                                                        \
    (KIND_BIT(KIND_CLAIM) | KIND_BIT(KIND_VOLUME) | KIND_BIT(KIND_STORAGE_CLASS) |                           \
     KIND_BIT(KIND_CSI_DRIVER) | KIND_BIT(KIND_CSI_NODE) | KIND_BIT(KIND_STORAGE_CAPACITY) |                 \
     KIND_BIT(KIND_VOLUME_ATTACHMENT))

/* Every change needs the other workloads, since their pods may be about to come or go. */
static kind_set workload_needs(const struct workload *workload)
{
    const struct pod_spec *spec = workload->pod.spec;
    kind_set needs = KINDS_OF_ANY_VERDICT;
    if (spec->claims.count + spec->ephemeral_claims.count + workload->claim_templates.count == 0)
        needs &= ~STORAGE_KINDS;
    if (!workload->pod.service_account)
        needs &= ~KIND_BIT(KIND_SERVICE_ACCOUNT);
    if (spec->request.extended.count == 0)
        needs &= ~KIND_BIT(KIND_DEVICE_CLASS);
    if (!traits_of(workload)->per_node)
        needs &= ~KIND_BIT(KIND_DAEMON_SET);
    if (!spec->runtime_class)
        needs &= ~KIND_BIT(KIND_RUNTIME_CLASS);
    if (traits_of(workload)->revision_kind != KIND_CONTROLLER_REVISION)
        needs &= ~KIND_BIT(KIND_CONTROLLER_REVISION);
    return needs;
}

kind_set change_needs(struct change change)
{
    return workload_needs(change.desired) | (change.current ? workload_needs(change.current) : 0);
}
