/*
 * Claim: the next pod always finds a node, even among many rollouts. A surge pod is soon followed by a
 * stop, so only the pods that each controller holds when it cannot move are counted.
 *
 * A pod's weight is its largest share of any resource of the cluster. A node is too full for the next
 * pod only when it holds more than a certain weight. If all the pods together weigh less than the sum of
 * those, some node is not full.
 *
 * Example: on two nodes of 4 cpu, a pod of 1 cpu is turned away only by a node that holds more than 3.
 * Rollouts that hold at most 6 cpu in all cannot fill both.
 */
#include "policy/headroom/simulation/bounds/bounds.h"

static double weight_of(const struct simulation *sim, const double *scale, const int64_t *need)
{
    double weight = 0;
    for (size_t i = 0; i < sim->resources.count; i++)
        if (scale[i] > 0 && (double)need[i] / scale[i] > weight)
            weight = (double)need[i] / scale[i];
    return weight;
}

static double spare(const struct node_info *info, const struct pod_set *pod_set, size_t resource)
{
    return (double)(info->free[resource] + info->movable[resource] - pod_set->need[resource]) + 0.5;
}

bool weights_suffice(struct simulation *sim, const struct pod_set *pod_set,
                     const struct volume_topology *topology, const struct at_rest *at_rest)
{
    charge_work(sim->evaluation, (int64_t)sim->controllers.count / 4 + 2 * (int64_t)sim->node_infos.count);
    double *scale = NEW_ARRAY(sim->arena, double, sim->resources.count);
    FOR_EACH (info, sim->node_infos)
        if (node_is_open(sim, *info, pod_set, topology))
            for (size_t i = 0; i < sim->resources.count; i++)
                scale[i] += pod_set->need[i] > 0 ? spare(*info, pod_set, i) : 0;

    double bearable = 0, sturdiest = 0;
    FOR_EACH (info, sim->node_infos) {
        if (!node_is_open(sim, *info, pod_set, topology))
            continue;
        double bears = 1;
        for (size_t i = 0; i < sim->resources.count; i++)
            if (scale[i] > 0 && spare(*info, pod_set, i) / scale[i] < bears)
                bears = spare(*info, pod_set, i) / scale[i];
        bearable += bears;
        sturdiest = bears > sturdiest ? bears : sturdiest;
    }
    double weight = 0;
    for (size_t i = 0; i < sim->controllers.count; i++)
        weight += (double)at_rest[i].pods *
                  (weight_of(sim, scale, at_rest[i].largest) + (at_rest[i].blocks ? sturdiest : 0));
    const double rounding = 1e-9;
    return weight + rounding < bearable;
}
