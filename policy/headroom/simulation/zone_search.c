#include "policy/headroom/simulation/zone_search.h"

#include "policy/base/hash.h"
#include "policy/headroom/simulation/bounds/bounds.h"
#include "policy/headroom/simulation/hash_counts.h"

enum { MOST_GROUPS = 16, MOST_TOPOLOGIES = 16, MOST_PODS = 400, WORK_PER_STATE = 8 };
enum { UNREACHABLE = 1, REACHABLE };

/* Nodes that are in the same domains, and that the same volumes can reach. */
struct zone_state {
    struct node_info
        stand_in; /* has only the domains that span nodes, so that a move on it changes only those */
    struct existing_pod old_pod;
    uint32_t topologies; /* a bit for each that allows these nodes */
    int64_t old_pods, stopped, placed;
    int64_t *fewest, *most; /* slots, by the number of old pods stopped */
};

struct zone_search {
    struct simulation *sim;
    struct controller *controller;
    struct pod_set *old;
    enum search_goal goal;
    const struct volume_topology *topologies[MOST_TOPOLOGIES];
    struct zone_state zones[MOST_GROUPS];
    size_t topology_count, zone_count;
    struct zone_state **zone_of; /* by a node's place */
    uint64_t *old_pods_hash;     /* by a node's place */
    uint64_t stops_hash;
    int64_t *highest_minimum; /* by constraint, for a spread over single nodes */
    bool placement_matters;
    struct hash_counts known;
};

static uint64_t counts_hash(const struct zone_search *search)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < search->zone_count; i++)
        hash = hash_mix(hash, (uint64_t)search->zones[i].stopped << 32 | (uint64_t)search->zones[i].placed);
    return hash;
}

static bool spans_nodes(const struct constraint *constraint)
{
    return constraint->scope != SCOPE_NODE && constraint->counts_movable;
}

static bool counts_pod_set(const struct constraint *constraint, const struct pod_set *pod_set)
{
    FOR_EACH (counter, pod_set->counted_by)
        if (*counter == constraint)
            return true;
    return false;
}

/* The most new pods that a constraint within one node lets onto it. */
static int64_t slots_under(const struct zone_search *search, const struct constraint *constraint,
                           const struct node_info *info, int64_t stopped, bool most)
{
    const struct domain *domain = info->domains[constraint->index];
    if (!domain || !constraint->counts_movable)
        return constraint_allows(constraint, info) || (most && constraint_may_pass_briefly(constraint, info))
                   ? MOST_PODS
                   : 0;
    if (spans_nodes(constraint) || constraint->waived)
        return MOST_PODS;
    int64_t count = domain->count - (stopped && counts_pod_set(constraint, search->old) ? stopped : 0);
    if (!constraint->spread)
        return count > 0 ? 0 : constraint->counts_own ? 1 : MOST_PODS;
    int64_t room =
        constraint->spread->max_skew + (most ? search->highest_minimum[constraint->index] : 0) - count;
    return constraint->counts_own ? max64(0, room) : room >= 0 ? MOST_PODS : 0;
}

static int64_t node_slots(const struct zone_search *search, struct node_info *info, int64_t stopped,
                          bool most)
{
    struct simulation *sim = search->sim;
    const struct pod_set *pod_set = search->controller->pod_set;
    int64_t slots = node_eligible(sim, info, pod_set, NULL) ? MOST_PODS : 0;
    for (size_t i = 0; i < sim->resources.count; i++)
        if (pod_set->need[i] > 0) {
            int64_t freed = stopped ? saturating_multiply(stopped, search->old->need[i]) : 0;
            slots = min64(slots, max64(0, info->free[i] + freed) / pod_set->need[i]);
        }
    FOR_EACH (constraint, pod_set->obeys)
        slots = min64(slots, slots_under(search, *constraint, info, stopped, most));
    charge_work(sim->evaluation, 2);
    return slots;
}

static int64_t old_pods_on(const struct zone_search *search, const struct node_info *info)
{
    int64_t pods = 0;
    FOR_EACH (existing, info->existing_pods)
        pods += (*existing)->pod_set->controller == search->controller;
    return pods;
}

/* The emptiest domain has at most the average, and at most what one has that can take no pod. */
static void bound_minimum(struct zone_search *search, const struct constraint *constraint)
{
    struct simulation *sim = search->sim;
    int64_t domains = (int64_t)constraint->domains.count;
    if (domains == 0 || domains < constraint->spread->min_domains)
        return;
    int64_t highest = (constraint->total + controller_starts(search->controller)) / domains;
    FOR_EACH_ENTRY (entry, &constraint->domains)
        ((struct domain *)entry->value)->sums[0] = 0;
    FOR_EACH (info, sim->node_infos)
        if ((*info)->domains[constraint->index])
            (*info)->domains[constraint->index]->sums[0] =
                slots_in(sim, search->controller->pod_set, (*info)->free, (*info)->movable);
    FOR_EACH_ENTRY (entry, &constraint->domains) {
        struct domain *domain = entry->value;
        highest = min64(highest, domain->count + domain->sums[0]);
        domain->sums[0] = 0;
    }
    charge_work(sim->evaluation, domains);
    search->highest_minimum[constraint->index] = highest;
}

static bool is_in_zone(const struct zone_search *search, const struct zone_state *zone,
                       const struct node_info *info)
{
    FOR_EACH (constraint, search->controller->pod_set->obeys)
        if (spans_nodes(*constraint) &&
            zone->stand_in.domains[(*constraint)->index] != info->domains[(*constraint)->index])
            return false;
    return true;
}

static struct zone_state *zone_for(struct zone_search *search, const struct node_info *info)
{
    uint32_t topologies = 0;
    for (size_t i = 0; i < search->topology_count; i++)
        topologies |= (uint32_t)topology_allows(search->topologies[i], info->state->node) << i;
    for (size_t i = 0; i < search->zone_count; i++)
        if (search->zones[i].topologies == topologies && is_in_zone(search, &search->zones[i], info))
            return &search->zones[i];
    if (search->zone_count == MOST_GROUPS)
        return NULL;
    struct simulation *sim = search->sim;
    struct zone_state *zone = &search->zones[search->zone_count++];
    size_t old_pods = (size_t)search->controller->old_pods;
    zone->topologies = topologies;
    zone->stand_in.domains = NEW_ARRAY(sim->arena, struct domain *, sim->constraints.count);
    FOR_EACH (constraint, search->controller->pod_set->obeys)
        if (spans_nodes(*constraint))
            zone->stand_in.domains[(*constraint)->index] = info->domains[(*constraint)->index];
    zone->old_pod = (struct existing_pod){search->old, .info = &zone->stand_in};
    zone->fewest = NEW_ARRAY(sim->arena, int64_t, old_pods + 1);
    zone->most = NEW_ARRAY(sim->arena, int64_t, old_pods + 1);
    return zone;
}

/* For each number of stops in the zone, the worst and the best way to share them between this node and the
 * others. */
static void add_node_slots(struct zone_search *search, struct zone_state *zone, struct node_info *info,
                           int64_t here)
{
    for (int64_t stopped = zone->old_pods + here; stopped >= 0; stopped--) {
        int64_t fewest = AMOUNT_LIMIT, most = 0;
        for (int64_t own = max64(0, stopped - zone->old_pods); own <= min64(here, stopped); own++) {
            fewest = min64(fewest, zone->fewest[stopped - own] + node_slots(search, info, own, false));
            most = max64(most, zone->most[stopped - own] + node_slots(search, info, own, true));
        }
        zone->fewest[stopped] = fewest;
        zone->most[stopped] = most;
    }
    zone->old_pods += here;
}

/* A controller that works in steps stops its pods in a known order, so the slots are known exactly. */
static void add_ordered_stops(struct zone_search *search)
{
    int64_t *stopped = NEW_ARRAY(search->sim->arena, int64_t, search->sim->node_infos.count);
    FOR_EACH (step, search->controller->steps) {
        if (step->type != STEP_STOP)
            continue;
        struct node_info *info = step->existing->info;
        struct zone_state *zone = search->zone_of[info->place];
        int64_t before = stopped[info->place]++, at = zone->old_pods++;
        zone->fewest[at + 1] = zone->fewest[at] + node_slots(search, info, before + 1, false) -
                               node_slots(search, info, before, false);
        zone->most[at + 1] = zone->most[at] + node_slots(search, info, before + 1, true) -
                             node_slots(search, info, before, true);
    }
}

static bool add_nodes(struct zone_search *search)
{
    struct simulation *sim = search->sim;
    search->zone_of = NEW_ARRAY(sim->arena, struct zone_state *, sim->node_infos.count);
    search->old_pods_hash = NEW_ARRAY(sim->arena, uint64_t, sim->node_infos.count);
    /* Nodes without old pods come first, while each zone's table has a single entry to update. */
    for (int with_old_pods = 0; with_old_pods < 2; with_old_pods++)
        FOR_EACH (item, sim->node_infos) {
            struct node_info *info = *item;
            int64_t here = search->controller->in_steps ? 0 : old_pods_on(search, info);
            if ((here > 0) != with_old_pods)
                continue;
            struct zone_state *zone =
                info->state && sim->evaluation->work >= 0 ? zone_for(search, info) : NULL;
            if (!zone)
                return false;
            search->zone_of[info->place] = zone;
            search->old_pods_hash[info->place] = info->hash;
            add_node_slots(search, zone, info, here);
        }
    add_ordered_stops(search);
    return true;
}

static size_t topology_index(const struct zone_search *search, const struct volume_topology *topology)
{
    size_t at = 0;
    while (at < search->topology_count && search->topologies[at] != topology)
        at++;
    return at;
}

static bool applies_to_pods(struct zone_search *search)
{
    const struct controller *controller = search->controller;
    if (controller->waiting + controller->uncreated > 0 || controller->old_pods > MOST_PODS ||
        controller_starts(controller) > MOST_PODS)
        return false;
    FOR_EACH (existing, controller->existing_pods) {
        search->old = search->old ? search->old : (*existing)->pod_set;
        if (!(*existing)->info || (*existing)->pod_set->shape != search->old->shape)
            return false;
    }
    FOR_EACH (step, controller->steps) {
        if (step->type == STEP_START && step->pod_set != controller->pod_set)
            return false;
        if (!step->topology || topology_index(search, step->topology) < search->topology_count)
            continue;
        if (search->topology_count == MOST_TOPOLOGIES)
            return false;
        search->topologies[search->topology_count++] = step->topology;
    }
    return true;
}

/*
 * Claim: a spread constraint always allows the emptiest domain, so the rollout is stuck only if that one is
 * full. If every domain holds more than the average when it is full, the emptiest never is.
 *
 * Example: 24 replicas with maxUnavailable 6 are stuck with at most 18 pods, 6 to each of three zones. Each
 * zone has 8 old pods and frees a slot with each, so it is full only with 8.
 */
static bool emptiest_zone_has_room(const struct zone_search *search)
{
    const struct controller *controller = search->controller;
    const struct constraint *spread = NULL;
    FOR_EACH (constraint, controller->pod_set->obeys) {
        if (spans_nodes(*constraint) && spread)
            return false;
        spread = spans_nodes(*constraint) ? *constraint : spread;
    }
    if (!spread || !spread->spread || !spread->counts_own || !search->old ||
        !counts_pod_set(spread, search->old) || search->topology_count > 0 ||
        (int64_t)spread->domains.count < spread->spread->min_domains ||
        !quota_suffices(search->sim, controller))
        return false;
    int64_t held = max64(controller->min_serving - controller->bound,
                         controller->keep + controller_starts(controller) - 1);
    int64_t others = spread->total;
    size_t domains = 0;
    for (const struct zone_state *zone = search->zones; zone < search->zones + search->zone_count; zone++) {
        others -= zone->stand_in.domains[spread->index] ? zone->old_pods : 0;
        domains += zone->stand_in.domains[spread->index] != NULL;
    }
    if (domains == 0 || domains < spread->domains.count)
        return false;
    for (const struct zone_state *zone = search->zones; zone < search->zones + search->zone_count; zone++) {
        const struct domain *domain = zone->stand_in.domains[spread->index];
        for (int64_t stopped = 0; domain && stopped <= zone->old_pods; stopped++)
            if (domain->count - stopped + zone->fewest[stopped] <= (others + held) / (int64_t)domains)
                return false;
    }
    return true;
}

struct zone_search *zone_search_new(struct simulation *sim, enum search_goal goal)
{
    struct controller *moving = NULL;
    FOR_EACH (controller, sim->controllers) {
        if (!(*controller)->idle && moving)
            return NULL;
        moving = (*controller)->idle ? moving : *controller;
    }
    struct zone_search *search = NEW(sim->arena, struct zone_search);
    search->sim = sim;
    search->controller = moving;
    search->goal = goal;
    if (!moving || moving->contested || !applies_to_pods(search))
        return NULL;
    /* Where one pod is replaced at a time, the new pods' nodes decide which old pod stops next. */
    search->placement_matters = moving->ranked && moving->max_total - moving->min_serving == 1;
    search->highest_minimum = NEW_ARRAY(sim->arena, int64_t, sim->constraints.count);
    FOR_EACH (item, moving->pod_set->obeys) {
        const struct constraint *constraint = *item;
        if (constraint->filter == FILTER_POD_AFFINITY && constraint->counts_movable)
            return NULL;
        if (!constraint->spread || constraint->scope != SCOPE_NODE || !constraint->counts_movable)
            continue;
        bound_minimum(search, constraint);
        search->placement_matters |= search->highest_minimum[constraint->index] > 0;
    }
    if (!add_nodes(search))
        return NULL;
    if (goal == GOAL_STALLED && emptiest_zone_has_room(search))
        hash_counts_add(sim->arena, &search->known, counts_hash(search), UNREACHABLE);
    return search;
}

void zone_search_follow(struct zone_search *search, const struct move *move, int64_t sign)
{
    if (move->type == MOVE_BIND) {
        search->zone_of[move->info->place]->placed += sign;
        return;
    }
    size_t place = move->existing->info->place;
    search->zone_of[place]->stopped += sign;
    search->stops_hash -= hash_mix(search->old_pods_hash[place], 0);
    search->old_pods_hash[place] -= (uint64_t)sign * existing_pod_hash(move->existing);
    search->stops_hash += hash_mix(search->old_pods_hash[place], 0);
}

uint64_t zone_search_state(const struct zone_search *search)
{
    return search->placement_matters ? 0 : hash_mix(counts_hash(search), search->stops_hash) | 1;
}

static bool zone_is_allowed(const struct zone_search *search, const struct zone_state *zone,
                            const struct volume_topology *topology)
{
    FOR_EACH (constraint, search->controller->pod_set->obeys)
        if (spans_nodes(*constraint) && !constraint_allows(*constraint, &zone->stand_in))
            return false;
    return !topology || zone->topologies >> topology_index(search, topology) & 1;
}

static bool reaches_after(struct zone_search *search, struct move move, int64_t *count)
{
    move.controller = search->controller;
    move.first_alive = (int64_t)search->controller->first_alive;
    move_make(search->sim, &move);
    ++*count;
    bool reaches = zone_search_may_reach(search);
    --*count;
    move_undo(search->sim, &move);
    return reaches;
}

static bool reaches_by_stop(struct zone_search *search)
{
    const struct controller *controller = search->controller;
    const struct zone_state *only =
        controller->in_steps
            ? search->zone_of[controller->steps.items[controller->step].existing->info->place]
            : NULL;
    for (struct zone_state *zone = search->zones; zone < search->zones + search->zone_count; zone++)
        if (zone->stopped < zone->old_pods && (!only || zone == only) &&
            reaches_after(search, (struct move){MOVE_STOP, .existing = &zone->old_pod, .count = 1},
                          &zone->stopped))
            return true;
    return false;
}

static bool reaches_by_any_move(struct zone_search *search)
{
    const struct controller *controller = search->controller;
    bool may_stop = controller_may_stop(controller), may_be_stuck = !may_stop;
    if (may_stop && reaches_by_stop(search))
        return true;
    /* As in the real search, a stop that hinders nobody is made at once. */
    if (may_stop && !controller->sensitive)
        return false;
    struct next_pod next = controller_next_pod(controller);
    bool creatable = next.pod_set && (next.exists || pod_is_admitted(search->sim, next.pod_set));
    for (struct zone_state *zone = search->zones; creatable && zone < search->zones + search->zone_count;
         zone++) {
        if (zone->placed >= zone->most[zone->stopped] || !zone_is_allowed(search, zone, next.topology))
            continue;
        may_be_stuck = may_be_stuck && zone->placed >= zone->fewest[zone->stopped];
        struct move bind = {MOVE_BIND, .pod_set = next.pod_set, .info = &zone->stand_in,
                            .count = !next.exists};
        if (reaches_after(search, bind, &zone->placed))
            return true;
    }
    return may_be_stuck && search->goal == GOAL_STALLED;
}

bool zone_search_may_reach(struct zone_search *search)
{
    if (controller_done(search->controller))
        return search->goal == GOAL_FINISHED;
    uint64_t hash = counts_hash(search);
    int64_t known = hash_counts_get(&search->known, hash);
    if (known || search->sim->evaluation->work < 0)
        return known != UNREACHABLE;
    charge_work(search->sim->evaluation, WORK_PER_STATE);
    bool reaches = reaches_by_any_move(search);
    hash_counts_add(search->sim->arena, &search->known, hash, reaches ? REACHABLE : UNREACHABLE);
    return reaches;
}
