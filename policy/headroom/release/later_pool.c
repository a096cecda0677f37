#include "policy/headroom/release/later_pool.h"

#include "policy/cluster/helm_release.h"
#include "policy/scheduling/filters/filters.h"

static bool is_sent_by_release(struct change change)
{
    const struct workload *desired = change.desired;
    return !desired->unsubmitted &&
           (label_value(desired->metadata.annotations, RELEASE_NAME_KEY) ||
            label_value(desired->metadata.annotations, ARGO_TRACKING_KEY)) &&
           !(change.current &&
             template_equal_but_for_restart(desired->pod.identity, change.current->pod.identity));
}

bool may_await_later_pool(const struct supply *supply, struct change change, const struct pod_spec *spec,
                          struct arena *arena)
{
    if (!is_sent_by_release(change))
        return false;
    bool has_pools = false;
    offer_vector offers =
        supply_offers(supply, &(struct demand){spec, .pods = 1, .at_once = 1}, OUTLOOK_POSSIBLE, arena);
    FOR_EACH (offer, offers) {
        if (offer->pods[OUTLOOK_POSSIBLE] > 0)
            return false;
        if (offer->source->pool &&
            (offer->obstacle.type == OBSTACLE_NONE || offer->obstacle.type > OBSTACLE_LABEL))
            return false;
        has_pools = has_pools || offer->source->pool;
    }
    for (size_t i = 0; has_pools && i < supply->evidence->cluster->nodes.count; i++)
        if (node_affinity_passes(spec, supply->evidence->cluster->nodes.items[i]->node))
            return false;
    return has_pools;
}
