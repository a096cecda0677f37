/* NodeUnschedulable: a cordoned node takes only pods that tolerate its taint. */
#include "policy/headroom/filters/filters.h"

bool node_unschedulable_passes(const struct pod_spec *spec, const struct node *node)
{
    static const struct taint CORDON = {"node.kubernetes.io/unschedulable", NULL, EFFECT_NO_SCHEDULE, false};
    return !node->cordoned || taint_tolerated(spec->tolerations, &CORDON);
}
