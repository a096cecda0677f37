/*
 * Claim: the rollout's next pod always finds a node. A slot is room for one new pod. The proof stops
 * reading nodes as soon as it has enough slots.
 *
 * A rollout is stuck only when it has stopped every old pod that it may and every node is full for it.
 * Three sums over the nodes say when that cannot happen:
 * - beside: the new pods that fit with every old one still there;
 * - after: the new pods that fit once the old ones are gone;
 * - turnover: the fewest of its pods, old or new, that the nodes hold when all are full.
 *
 * It cannot be stuck if `beside` covers all its new pods. Nor if `after` does and `turnover` exceeds
 * replicas - maxUnavailable, since it may then always stop one more. Competitors are assumed to take the
 * most slots that they can. One whose pods are only counted may fill a node with each, so each node is
 * then one slot.
 *
 * Example: 3 replicas of 1 cpu, one on each of three nodes, with 1 cpu free on one node. beside = 1 is
 * too few, but after = 4 and turnover = 4 exceeds 3, so it finishes.
 */
#include "policy/headroom/simulation/bounds/bounds.h"

enum sum { BESIDE, TURNOVER, AFTER, SUMS };

struct count {
    struct simulation *sim;
    const struct controller *controller;
    const struct pod_set *pod_set;
    const struct volume_topology *topology;
    struct constraint *shared; /* the one constraint whose domains span nodes and whose counts can change */
    struct constraint *
        even_spread; /* a spread constraint that enough_in_every_domain deals with, so that it caps nothing */
    int64_t loss;    /* slots that others may take */
    int64_t *scratch;
};

static int64_t loss_to(const struct count *count, const struct pod_set *other, int64_t pods)
{
    int64_t each = other->counted_by.count > 0;
    for (size_t i = 0; i < count->sim->resources.count; i++)
        if (count->pod_set->need[i] > 0)
            each = max64(each, (other->need[i] + count->pod_set->need[i] - 1) / count->pod_set->need[i]);
    FOR_EACH (constraint, count->pod_set->obeys)
        if (constraint_excludes(*constraint) && (*constraint)->counts_own && !(*constraint)->topology_key)
            each = min64(each, 1);
    return saturating_multiply(each, pods);
}

static int64_t total_loss(const struct count *count)
{
    charge_work(count->sim->evaluation, (int64_t)count->sim->pod_sets.count / 4);
    int64_t loss = count->sim->unsized_pods;
    FOR_EACH (item, count->sim->pod_sets) {
        const struct pod_set *pod_set = *item;
        const struct controller *controller = pod_set->controller;
        if (pod_set == count->pod_set || controller->idle || (controller->last && !count->controller->last))
            continue;
        int64_t pods = pod_set == controller->pod_set || (pod_set->effective && controller->in_steps)
                           ? controller_starts(controller)
                       : pod_set->placeable ? controller->waiting
                                            : 0;
        loss = saturating_add(loss, pods ? loss_to(count, pod_set, pods) : 0);
    }
    return loss;
}

/* How many pods a domain can take before the constraint may close it. False if it can take none. */
static bool cap_by(const struct constraint *constraint, const struct domain *domain, int64_t caps[SUMS])
{
    caps[BESIDE] = caps[TURNOVER] = caps[AFTER] = AMOUNT_LIMIT;
    if (!domain)
        return constraint_excludes(constraint);
    if (constraint->filter == FILTER_POD_AFFINITY)
        return domain->count > domain->movable;
    if (constraint->waived)
        return true;
    int64_t limit = constraint->spread ? constraint->spread->max_skew : 1;
    if (!constraint->counts_movable)
        return domain->count < limit + (constraint->spread != NULL);
    caps[BESIDE] = max64(0, limit - domain->count);
    caps[TURNOVER] = caps[AFTER] = max64(0, limit - (domain->count - domain->own));
    return true;
}

static void slots_by_resources(const struct count *count, const struct node_info *info, int64_t slots[SUMS])
{
    const struct simulation *sim = count->sim;
    slots[BESIDE] = slots[TURNOVER] = slots[AFTER] = slots_in(sim, count->pod_set, info->free, NULL);
    if (info->existing_pods.count == 0)
        return;
    size_t resources = sim->resources.count;
    int64_t *smallest = count->scratch, *all = smallest + resources, *freed = all + resources, old_pods = 0;
    FOR_EACH (existing, info->existing_pods) {
        const struct pod_set *old = (*existing)->pod_set;
        if (old->controller != count->controller)
            continue;
        for (size_t i = 0; i < resources; i++) {
            smallest[i] = old_pods ? min64(smallest[i], old->need[i]) : old->need[i];
            all[i] = saturating_add(old_pods ? all[i] : 0, old->need[i]);
        }
        old_pods++;
    }
    if (old_pods == 0)
        return;
    slots[TURNOVER] = slots[AFTER] = slots_in(sim, count->pod_set, info->free, all);
    for (int64_t stopped = 0; stopped < old_pods; stopped++) {
        for (size_t i = 0; i < resources; i++)
            freed[i] = saturating_multiply(smallest[i], stopped);
        slots[TURNOVER] =
            min64(slots[TURNOVER], old_pods - stopped + slots_in(sim, count->pod_set, info->free, freed));
    }
}

static bool node_slots(const struct count *count, struct node_info *info, int64_t slots[SUMS])
{
    if (!info->state)
        return false;
    charge_work(count->sim->evaluation, 2);
    slots_by_resources(count, info, slots);
    if (slots[AFTER] == 0)
        return false;
    for (size_t i = 0; i < SUMS && count->sim->unsized_pods > 0; i++)
        slots[i] = min64(slots[i], 1);
    FOR_EACH (constraint, count->pod_set->obeys) {
        int64_t caps[SUMS];
        if (!cap_by(*constraint, info->domains[(*constraint)->index], caps) &&
            (*constraint != count->even_spread || !info->domains[(*constraint)->index]))
            return false;
        for (size_t i = 0; i < SUMS && *constraint != count->even_spread; i++)
            slots[i] = min64(slots[i], caps[i]);
    }
    return node_eligible(count->sim, info, count->pod_set, count->topology);
}

static bool sums_suffice(const struct count *count, const int64_t sums[SUMS])
{
    const struct controller *controller = count->controller;
    int64_t starts = controller_starts(controller) + count->loss;
    bool turns_over = controller->old_pods == 0 ||
                      sums[TURNOVER] + controller->bound > controller->min_serving + count->loss;
    return sums[BESIDE] >= starts || (controller->keep == 0 && sums[AFTER] >= starts && turns_over);
}

static bool enough_under_caps(const struct count *count)
{
    int64_t sums[SUMS] = {0};
    if (count->shared)
        clear_sums(count->sim, count->shared);
    struct node_info *info;
    for (size_t i = 0; (info = sim_node_at(count->sim, i)); i++) {
        int64_t slots[SUMS], caps[SUMS];
        if (!node_slots(count, info, slots))
            continue;
        struct domain *domain = count->shared ? info->domains[count->shared->index] : NULL;
        if (domain)
            cap_by(count->shared, domain, caps);
        for (size_t sum = 0; sum < SUMS; sum++) {
            if (domain) {
                slots[sum] = min64(slots[sum], caps[sum] - domain->sums[sum]);
                domain->sums[sum] += slots[sum];
            }
            sums[sum] += slots[sum];
        }
        if (sums_suffice(count, sums))
            return true;
    }
    return false;
}

/*
 * A spread constraint always allows the emptiest domain. So it cannot block the rollout if each domain
 * has slots for as many pods as it can receive while it is the emptiest.
 */
static bool enough_in_every_domain(const struct count *count, struct constraint *constraint)
{
    if (!constraint->spread || sim_gives_up(count->sim))
        return false;
    struct count evenly = *count;
    evenly.even_spread = constraint;
    constraint_list_domains(count->sim, constraint);
    int64_t domain_count = (int64_t)constraint->domains.count, starts = controller_starts(count->controller);
    if (domain_count == 0 || domain_count < constraint->spread->min_domains)
        return false;
    int64_t most = constraint->total + max64(starts, count->controller->most_at_rest) + count->loss;
    FOR_EACH_ENTRY (entry, &constraint->domains)
        most -= ((const struct domain *)entry->value)->own;
    int64_t lacking = 0;
    FOR_EACH_ENTRY (entry, &constraint->domains) {
        struct domain *domain = entry->value;
        int64_t wanted = min64(starts, most / domain_count + 1 - (domain->count - domain->movable));
        domain->sums[0] = wanted > 0 ? wanted + count->loss : 0;
        lacking += wanted > 0;
    }
    struct node_info *info;
    for (size_t i = 0; lacking > 0 && (info = sim_node_at(count->sim, i)); i++) {
        struct domain *domain = info->domains[constraint->index];
        int64_t slots[SUMS];
        if (domain && domain->sums[0] > 0 && node_slots(&evenly, info, slots)) {
            domain->sums[0] -= slots[BESIDE];
            lacking -= domain->sums[0] <= 0;
        }
    }
    FOR_EACH_ENTRY (entry, &constraint->domains)
        ((struct domain *)entry->value)->sums[0] = 0;
    return lacking == 0;
}

static bool enough_slots(const struct count *count)
{
    if (count->sim->unsized_pods >= (int64_t)count->sim->evidence->cluster->nodes.count)
        return false;
    /* With a few zones the second proof seldom holds, and reads every node before it fails. */
    if (count->shared)
        return enough_in_every_domain(count, count->shared) || enough_under_caps(count);
    if (enough_under_caps(count))
        return true;
    FOR_EACH (constraint, count->pod_set->obeys)
        if (enough_in_every_domain(count, *constraint))
            return true;
    return false;
}

static bool may_go_to_new_node(struct simulation *sim, const struct pod_set *pod_set,
                               const struct volume_topology *topology)
{
    FOR_EACH (constraint, pod_set->obeys)
        if ((*constraint)->scope == SCOPE_CLUSTER)
            return false;
    return pod_set->may_get_new_node &&
           sim_new_node_slots(sim, pod_set, NULL) >= controller_starts(pod_set->controller) &&
           node_eligible(sim, sim->node_infos.items[0], pod_set, topology);
}

bool slots_suffice(struct simulation *sim, struct controller *controller)
{
    struct count count = {.sim = sim, .controller = controller, .pod_set = controller->pod_set};
    FOR_EACH (constraint, count.pod_set->obeys) {
        if ((*constraint)->scope == SCOPE_NODE || (*constraint)->filter == FILTER_POD_AFFINITY ||
            !(*constraint)->counts_movable)
            continue;
        if (count.shared)
            return false;
        count.shared = *constraint;
    }
    count.scratch = NEW_ARRAY(sim->arena, int64_t, 3 * sim->resources.count);
    count.loss = total_loss(&count);
    topology_vector topologies = topologies_of(sim, controller);
    FOR_EACH (topology, topologies) {
        count.topology = *topology;
        if (!may_go_to_new_node(sim, count.pod_set, *topology) &&
            ((topology > topologies.items && sim->evaluation->work < 0) || !enough_slots(&count)))
            return false;
    }
    return true;
}
