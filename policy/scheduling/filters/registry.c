#include "policy/scheduling/filters/filters.h"

const struct filter_info FILTERS[FILTER_COUNT] = {
    [FILTER_NODE_AFFINITY] = {CAUSE_NODE_AFFINITY, .failure = "outside its node selector or affinity",
                              .passes = node_affinity_filter, .checked_by_kubelet = true},
    [FILTER_NODE_READY] = {CAUSE_NODE_NOT_READY, .failure = "not Ready", .passes = node_ready_filter,
                           .checked_by_kubelet = true},
    [FILTER_NODE_UNSCHEDULABLE] = {CAUSE_CORDONED, .failure = "cordoned",
                                   .passes = node_unschedulable_filter},
    [FILTER_TAINT_TOLERATION] = {CAUSE_TAINT, .failure = "with a taint that it does not tolerate",
                                 .passes = taint_toleration_filter},
    [FILTER_NODE_DECLARED_FEATURES] = {CAUSE_NODE_FEATURES, .failure = "without a feature that it uses",
                                       .passes = node_declared_features_filter, .checked_by_kubelet = true},
    [FILTER_VOLUME_BINDING] = {CAUSE_VOLUME, .failure = "out of its volume's reach"},
    [FILTER_CSI_DRIVER] = {CAUSE_VOLUME, .failure = "without its volume's CSI driver"},
    [FILTER_NODE_VOLUME_LIMITS] = {CAUSE_VOLUME_LIMIT, .failure = "at the limit of attached volumes"},
    [FILTER_NODE_PORTS] = {CAUSE_HOST_PORT, .failure = "with its host port taken"},
    [FILTER_VOLUME_RESTRICTIONS] = {CAUSE_READ_WRITE_ONCE_POD,
                                    .failure = "barred while its ReadWriteOncePod claim is in use"},
    [FILTER_POD_ANTI_AFFINITY] = {CAUSE_POD_ANTI_AFFINITY, .failure = "barred by pod anti-affinity"},
    [FILTER_POD_AFFINITY] = {CAUSE_POD_AFFINITY, .failure = "without the pod that its pod affinity needs"},
    [FILTER_TOPOLOGY_SPREAD] = {CAUSE_TOPOLOGY_SPREAD, .failure = "barred by topology spread"},
};

enum filter first_failed_filter(const struct filter_input *input)
{
    /* Unrolled, the table's functions are called directly. This runs for each of thousands of nodes. */
#pragma GCC unroll 32
    for (enum filter filter = 0; filter < FILTER_COUNT; filter++) {
        const struct filter_info *info = &FILTERS[filter];
        if (info->passes && (!input->spec->node_name || info->checked_by_kubelet) && !info->passes(input))
            return filter;
    }
    return FILTERS_PASSED;
}
