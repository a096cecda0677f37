/*
 * Proofs that the judged rollouts cannot finish, because their end state does not fit. Refusals rest on
 * these.
 *
 * Each overstates the supply, so that no order of events can do better. All assume that every pod which
 * any controller may stop is gone, that competitors start nothing, and that the scenario's optimistic
 * assumptions hold. New nodes count with all that their sources could ever add.
 */
#include "policy/headroom/simulation/bounds/bounds.h"

static int64_t new_pods(const struct controller *controller)
{
    int64_t pods = controller->in_steps ? 0 : controller_starts(controller);
    FOR_EACH (step, controller->steps)
        pods += step->type == STEP_START && step->pod_set == controller->pod_set ? step->times : 0;
    return pods;
}

/*
 * The most new pods that a node can ever hold: by its resources, and one at most where they repel each
 * other.
 */
static int64_t most_on_node(struct simulation *sim, struct node_info *info, const struct pod_set *pod_set)
{
    int64_t slots = slots_in(sim, pod_set, info->free, info->movable);
    FOR_EACH (item, pod_set->obeys) {
        const struct constraint *constraint = *item;
        const struct domain *domain = info->domains[constraint->index];
        if (domain ? constraint_excludes(constraint) && domain->count > domain->movable
                   : !constraint_excludes(constraint))
            return 0;
        if (constraint->filter == FILTER_POD_AFFINITY && !constraint->counts_movable && domain->count == 0 &&
            !domain->attracts_until_gone)
            return 0;
        if (domain && constraint_excludes(constraint) && constraint->counts_own)
            slots = min64(slots, 1);
    }
    return slots > 0 && node_eligible(sim, info, pod_set, NULL) ? slots : 0;
}

/* Counted pods that may be added other than the pod set's own. */
static int64_t others_counted(const struct simulation *sim, const struct constraint *constraint)
{
    int64_t pods = 0;
    FOR_EACH (pod_set, sim->pod_sets)
        FOR_EACH (counter, (*pod_set)->counted_by)
            if (*counter == constraint && *pod_set != constraint->pod_set && (*pod_set)->placeable)
                pods += controller_starts((*pod_set)->controller) + (*pod_set)->controller->waiting;
    return pods;
}

/*
 * The most counted pods that a domain can have after a bind. PodTopologySpread.Filter allows maxSkew
 * more than the emptiest domain, which can at best be filled with this rollout's pods and everyone
 * else's.
 *
 * Example: zone a has room for 1 and zone b for 10. With maxSkew 1, b stops at 2, so 3 pods fit in all.
 */
static int64_t ceiling(const struct simulation *sim, const struct constraint *constraint)
{
    if (!constraint->spread)
        return 1;
    int64_t minimum = (int64_t)constraint->domains.count < constraint->spread->min_domains ? 0 : AMOUNT_LIMIT;
    int64_t others = others_counted(sim, constraint);
    FOR_EACH_ENTRY (entry, &constraint->domains) {
        const struct domain *domain = entry->value;
        minimum = min64(minimum, domain->count + domain->sums[0] + others);
    }
    return minimum + constraint->spread->max_skew;
}

static int64_t most_under(struct simulation *sim, const struct constraint *constraint, const int64_t *most)
{
    clear_sums(sim, constraint);
    int64_t total = 0;
    for (size_t i = 0; i < sim->node_infos.count; i++) {
        struct domain *domain = sim->node_infos.items[i]->domains[constraint->index];
        if (domain)
            domain->sums[0] += most[i];
        else
            total += most[i];
    }
    int64_t limit = ceiling(sim, constraint);
    FOR_EACH (info, sim->node_infos) {
        struct domain *domain = (*info)->domains[constraint->index];
        if (domain) {
            total += max64(0, min64(domain->sums[0], limit - (domain->count - domain->movable)));
            domain->sums[0] = 0;
        }
    }
    return total;
}

/*
 * Claim: the nodes cannot hold all the new pods, summing each node's most and capping each topology
 * domain.
 *
 * Example: 5 pods of 1500m, on two nodes that have 3500m and 4 cpu once the old pods are gone. They hold
 * 2 each.
 */
static bool outgrows_nodes(struct simulation *sim, const struct controller *controller)
{
    const struct pod_set *pod_set = controller->pod_set;
    int64_t pods = new_pods(controller), total = 0;
    if (pods == 0 || sim_new_node_slots(sim, pod_set, NULL) == AMOUNT_LIMIT)
        return false;
    int64_t *most = NEW_ARRAY(sim->arena, int64_t, sim->node_infos.count);
    for (size_t i = 0; i < sim->node_infos.count; i++) {
        struct node_info *info = sim->node_infos.items[i];
        most[i] = info->state ? most_on_node(sim, info, pod_set) : 0;
        total += most[i];
    }
    charge_work(sim->evaluation, (int64_t)(sim->node_infos.count * (1 + pod_set->obeys.count)));
    if (pod_set->may_get_new_node)
        return total + sim_new_node_slots(sim, pod_set, most) < pods;
    FOR_EACH (constraint, pod_set->obeys)
        if ((*constraint)->counts_own && (*constraint)->filter != FILTER_POD_AFFINITY &&
            !(*constraint)->waived)
            total = min64(total, most_under(sim, *constraint, most));
    return total < pods;
}

/* A Job's pod is gone again by the end. */
static bool stays(const struct controller *controller)
{
    return controller->role == ROLE_JUDGED && !traits_of(controller->workload)->runs_to_completion;
}

/*
 * Claim: a release's workloads need more of one resource than the nodes that any of them can use have in
 * all.
 *
 * Example: two Deployments of one 3 cpu pod each, and one node with 4 cpu.
 */
static bool outgrow_together(const struct simulation *sim, size_t resource)
{
    int64_t demand = 0, supply = 0;
    FOR_EACH (controller, sim->controllers)
        if (stays(*controller) && !(*controller)->pod_set->may_get_new_node)
            demand = saturating_add(
                demand, saturating_multiply(new_pods(*controller), (*controller)->pod_set->need[resource]));
    FOR_EACH (info, sim->node_infos)
        supply = saturating_add(supply, max64(0, (*info)->free[resource] + (*info)->movable[resource]));
    return demand > supply;
}

/*
 * Claim: the pods yet to be created exceed what the quota has left plus all that old pods give back. The
 * API server (CheckRequest in the ResourceQuota plugin) would refuse the last of them.
 *
 * Example: 3 pods go from 1 cpu to 2, under a quota of 5. They need 6, and 2 are left and 3 come back.
 */
static bool outgrow_quota(const struct simulation *sim, size_t balance)
{
    int64_t demand = 0, supply = sim->balances.items[balance].room;
    FOR_EACH (item, sim->controllers) {
        const struct controller *controller = *item;
        if (stays(controller))
            demand = saturating_add(demand, saturating_multiply(new_pods(controller) - controller->created,
                                                                controller->pod_set->quota_usage[balance]));
        FOR_EACH (existing, controller->existing_pods)
            supply = saturating_add(supply, (*existing)->pod_set->quota_usage[balance]);
    }
    return demand > 0 && demand > supply;
}

bool bound_never_finishes(struct simulation *sim)
{
    if (sim->abandoned)
        return false;
    FOR_EACH (item, sim->controllers) {
        const struct controller *controller = *item;
        if (controller->role == ROLE_JUDGED &&
            ((controller->pod_set->rejection.message && new_pods(controller) > controller->created) ||
             outgrows_nodes(sim, controller)))
            return true;
    }
    for (size_t i = 0; i < sim->balances.count; i++)
        if (outgrow_quota(sim, i))
            return true;
    for (size_t i = 0; sim->scenario->changes.count > 1 && i < sim->resources.count; i++)
        if (outgrow_together(sim, i))
            return true;
    return false;
}
