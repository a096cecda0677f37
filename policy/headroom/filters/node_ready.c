/* The scheduler reads no condition: the node controller turns them into taints, a few seconds later. */
#include "policy/headroom/filters/filters.h"

bool node_ready_passes(const struct pod_spec *spec, const struct node *node, struct hopes *hopes)
{
    static const struct taint NOT_READY = {"node.kubernetes.io/not-ready", NULL, EFFECT_NO_SCHEDULE, false};
    if (node->ready)
        return true;
    /* A pod that tolerates the taint is placed there, but runs only if the node comes back. */
    return taint_tolerated(spec->tolerations, &NOT_READY) && hoping(hopes, HOPE_NODES_RECOVER);
}
