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

static double weight_of(const struct simulation *sim, const double *scale, const struct pod_set *pod_set)
{
    double weight = 0;
    for (size_t i = 0; i < sim->resources.count; i++)
        if (scale[i] > 0 && (double)pod_set->need[i] / scale[i] > weight)
            weight = (double)pod_set->need[i] / scale[i];
    return weight;
}

static bool open_to(struct simulation *sim, struct node_info *info, const struct pod_set *pod_set)
{
    FOR_EACH (constraint, pod_set->obeys) {
        const struct domain *domain = info->domains[(*constraint)->index];
        if (domain && domain->count > domain->movable)
            return false;
    }
    return info->state && slots_in(sim, pod_set, info->free, info->movable) > 0 &&
           node_eligible(sim, info, pod_set, NULL);
}

static double spare(const struct node_info *info, const struct pod_set *pod_set, size_t resource)
{
    return (double)(info->free[resource] + info->movable[resource] - pod_set->need[resource]) + 0.5;
}

struct load {
    double weight;
    int64_t blockers; /* pods that may each close a node by a constraint */
};

static struct load load_at_rest(const struct simulation *sim, const double *scale,
                                const struct pod_set *judged)
{
    struct load load = {0};
    FOR_EACH (controller, sim->controllers) {
        double heaviest = 0;
        bool blocks = false;
        FOR_EACH (item, sim->pod_sets) {
            const struct pod_set *pod_set = *item;
            if (pod_set->controller != *controller)
                continue;
            double weight = weight_of(sim, scale, pod_set);
            heaviest = weight > heaviest ? weight : heaviest;
            FOR_EACH (constraint, pod_set->counted_by)
                blocks = blocks || (*constraint)->pod_set == judged;
        }
        int64_t pods =
            (*controller)->idle ? (int64_t)(*controller)->existing_pods.count : (*controller)->most_at_rest;
        /* A stuck controller with no old pods lacks at least the pod that it is stuck on. */
        pods -= *controller == judged->controller && (*controller)->min_serving < (*controller)->target;
        load.weight += heaviest * (double)pods;
        load.blockers += blocks ? pods : 0;
    }
    charge_work(sim->evaluation, (int64_t)(sim->controllers.count * sim->pod_sets.count) / 8);
    return load;
}

bool weights_suffice(struct simulation *sim, struct controller *controller)
{
    const struct pod_set *pod_set = controller->pod_set;
    FOR_EACH (constraint, pod_set->obeys)
        if (!constraint_excludes(*constraint) || (*constraint)->scope != SCOPE_NODE)
            return false;
    FOR_EACH (step, controller->steps)
        if (step->topology)
            return false;
    charge_work(sim->evaluation, 2 * (int64_t)sim->node_infos.count);
    double *scale = NEW_ARRAY(sim->arena, double, sim->resources.count);
    FOR_EACH (info, sim->node_infos)
        if (open_to(sim, *info, pod_set))
            for (size_t i = 0; i < sim->resources.count; i++)
                scale[i] += pod_set->need[i] > 0 ? spare(*info, pod_set, i) : 0;

    double bearable = 0, sturdiest = 0;
    FOR_EACH (info, sim->node_infos) {
        if (!open_to(sim, *info, pod_set))
            continue;
        double bears = 1;
        for (size_t i = 0; i < sim->resources.count; i++)
            if (scale[i] > 0 && spare(*info, pod_set, i) / scale[i] < bears)
                bears = spare(*info, pod_set, i) / scale[i];
        bearable += bears;
        sturdiest = bears > sturdiest ? bears : sturdiest;
    }
    struct load load = load_at_rest(sim, scale, pod_set);
    const double rounding = 1e-9;
    return load.weight + (double)load.blockers * sturdiest + rounding < bearable;
}
