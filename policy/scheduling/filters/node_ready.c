/*
 * The scheduler has no filter for readiness. The node lifecycle controller (doNoScheduleTaintingPass)
 * taints a node that is not Ready within seconds, so Berth acts as if it had.
 */
#include "policy/scheduling/filters/filters.h"

bool node_ready_filter(const struct filter_input *input)
{
    static const struct taint NOT_READY = {"node.kubernetes.io/not-ready", NULL, EFFECT_NO_SCHEDULE, false};
    if (input->node->ready)
        return true;
    /* A pod that tolerates the taint is placed there, but runs only if the node comes back. */
    return taint_tolerated(input->spec->tolerations, &NOT_READY) &&
           assuming(input->assumptions, ASSUME_NODES_RECOVER);
}
