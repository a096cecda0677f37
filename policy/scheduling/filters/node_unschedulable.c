/* NodeUnschedulable.Filter: a cordoned node takes only pods that tolerate its taint. */
#include "policy/scheduling/filters/filters.h"

bool node_unschedulable_filter(const struct filter_input *input)
{
    static const struct taint CORDON = {"node.kubernetes.io/unschedulable", NULL, EFFECT_NO_SCHEDULE, false};
    return !input->node->cordoned || taint_tolerated(input->spec->tolerations, &CORDON);
}
