#include "policy/headroom/simulation/fit_error.h"

struct node_scan {
    struct stall_diagnosis *stall;
    struct simulation *sim;
    struct next_pod pod;
    int64_t *room;
};

static bool sorts_first(const struct node_state *node, const struct node_state *other)
{
    return !other || strcmp(node->name, other->name) < 0;
}

int64_t movable_by_hand(const struct node_state *node, const char *resource)
{
    int64_t units = 0;
    FOR_EACH (pod, node->pods)
        if (!(*pod)->pod_class->tied_to_node)
            units = saturating_add(units, usage_of(&(*pod)->pod_class->spec->request, resource));
    return units;
}

/* `info` is the node's, or NULL if the simulation has none. The answer then lasts until the next call. */
static const int64_t *room_on(const struct node_scan *scan, const struct node_state *node,
                              const struct node_info *info)
{
    if (info)
        return info->free;
    sim_node_room(scan->sim, node, scan->room);
    return scan->room;
}

static shortage_vector shortages_on(const struct node_scan *scan, const struct node_state *node)
{
    struct simulation *sim = scan->sim;
    const struct node_info *info = sim->info_by_node[node->index];
    const int64_t *room = room_on(scan, node, info);
    shortage_vector shortages = {0};
    for (size_t i = 0; i < sim->resources.count; i++) {
        const char *resource = sim->resources.items[i];
        const struct counted_resource *counted = sim_counted_resource(sim, i);
        int64_t taken = counted ? (counted->type->in_use ? counted->type->in_use(sim, counted, node) : 0)
                                : movable_by_hand(node, resource);
        taken -= info ? info->movable[i] : 0;
        if (scan->pod.pod_set->need[i] > 0)
            APPEND(
                sim->arena, shortages,
                (struct shortage){NULL, resource, scan->pod.pod_set->need[i] - room[i], max64(0, taken), 0});
    }
    return shortages;
}

static void note_near_miss(struct node_scan *scan, const struct node_state *node, double distance)
{
    struct near_miss *closest = scan->stall->closest;
    size_t at = FIX_CANDIDATES;
    while (at > 0 && (!closest[at - 1].node || distance < closest[at - 1].distance ||
                      (distance == closest[at - 1].distance && sorts_first(node, closest[at - 1].node))))
        at--;
    if (at == FIX_CANDIDATES)
        return;
    memmove(&closest[at + 1], &closest[at], (FIX_CANDIDATES - 1 - at) * sizeof *closest);
    closest[at] = (struct near_miss){node, .distance = distance};
}

static bool lacks_room(struct node_scan *scan, const struct node_state *node, const int64_t *room)
{
    const int64_t *need = scan->pod.pod_set->need;
    size_t first = 0, short_of = 0;
    double distance = 0;
    for (size_t i = 0; i < scan->sim->resources.count; i++)
        if (need[i] > 0 && need[i] > room[i]) {
            first = short_of++ ? first : i;
            distance += (double)(need[i] - room[i]) / (double)need[i];
        }
    if (short_of == 0)
        return false;
    struct insufficient_resource *lack = &scan->stall->fit_error.resources.items[first];
    bool alone = short_of == 1;
    bool roomier =
        room[first] > lack->most_free || (room[first] == lack->most_free && sorts_first(node, lack->closest));
    if (!lack->closest || (alone != lack->alone ? alone : roomier))
        *lack =
            (struct insufficient_resource){lack->name, lack->needed, lack->nodes, room[first], node, alone};
    lack->nodes++;
    note_near_miss(scan, node, distance);
    return true;
}

static void note_cordoned(struct node_scan *scan, const struct node_state *node)
{
    /* Uncordoning is worth simulating only where the pod could get room. */
    const struct node_info *info = scan->sim->info_by_node[node->index];
    if (slots_in(scan->sim, scan->pod.pod_set, room_on(scan, node, info), info ? info->movable : NULL) == 0)
        return;
    const struct node_state **list = scan->stall->cordoned;
    for (size_t i = 0; node && i < FIX_CANDIDATES; i++)
        if (!list[i] || node->free[RESOURCE_CPU] > list[i]->free[RESOURCE_CPU]) {
            const struct node_state *displaced = list[i];
            list[i] = node;
            node = displaced;
        }
}

static enum filter violated_constraint(const struct node_scan *scan, const struct node_info *info,
                                       bool excluding)
{
    FOR_EACH (rule, scan->pod.pod_set->obeys)
        if (constraint_excludes(*rule) == excluding && !constraint_allows(*rule, info))
            return (*rule)->filter;
    return FILTERS_PASSED;
}

static enum filter examine(struct node_scan *scan, const struct node_state *node)
{
    struct simulation *sim = scan->sim;
    const struct pod_set *pod_set = scan->pod.pod_set;
    enum filter filter = sim_filter_node(sim, pod_set, node);
    if (filter == FILTER_NODE_UNSCHEDULABLE)
        note_cordoned(scan, node);
    if (filter != FILTERS_PASSED)
        return filter;
    if (scan->pod.topology && !topology_allows(scan->pod.topology, node->node))
        return FILTER_VOLUME_BINDING;
    const struct node_info *info =
        pod_set->obeys.count ? sim_node_info(sim, node) : sim->info_by_node[node->index];
    if (info && (filter = violated_constraint(scan, info, true)) != FILTERS_PASSED)
        return filter;
    if (lacks_room(scan, node, room_on(scan, node, info)))
        return FILTER_NODE_RESOURCES_FIT;
    return info ? violated_constraint(scan, info, false) : FILTERS_PASSED;
}

enum cause nearest_cause(const struct simulation *sim, const struct fit_error *error)
{
    /* The later a filter, the nearer its nodes came to fitting. */
    enum filter filter = FILTER_COUNT - 1;
    while (filter > FILTERS_PASSED && error->failed[filter] == 0)
        filter--;
    /* Extended resources have names that users chose, and a cause must be a fixed token. */
    for (size_t i = 0; filter == FILTER_NODE_RESOURCES_FIT && i < error->resources.count; i++)
        if (error->resources.items[i].nodes > 0)
            return sim_counted_resource(sim, i)
                       ? sim_counted_resource(sim, i)->type->cause
                       : CAUSE_INSUFFICIENT_CPU + (unsigned)min64((int64_t)i, CORE_RESOURCES);
    return filter == FILTERS_PASSED ? CAUSE_CAPACITY : FILTERS[filter].cause;
}

void diagnose_fit_error(struct stall_diagnosis *stall, struct simulation *sim, struct next_pod pod)
{
    struct node_scan scan = {stall, sim, pod, NEW_ARRAY(sim->arena, int64_t, sim->resources.count)};
    struct fit_error *error = &stall->fit_error;
    const struct cluster *cluster = sim->evidence->cluster;
    const struct node_state *first[FILTER_COUNT] = {0};
    for (size_t i = 0; i < sim->resources.count; i++)
        APPEND(sim->arena, error->resources, {sim->resources.items[i], .needed = pod.pod_set->need[i]});
    error->nodes = (int64_t)cluster->nodes.count;
    charge_work(sim->evaluation, error->nodes);
    FOR_EACH (node, cluster->nodes) {
        cluster_prefetch_nodes(cluster, (*node)->index);
        enum filter filter = examine(&scan, *node);
        error->failed[filter]++;
        if (filter != FILTER_NODE_RESOURCES_FIT && sorts_first(*node, first[filter]))
            first[filter] = *node;
    }
    for (size_t i = 0; i < FIX_CANDIDATES && stall->closest[i].node; i++)
        stall->closest[i].shortages = shortages_on(&scan, stall->closest[i].node);
    stall->cause = nearest_cause(sim, error);
    if (first[FILTER_NODE_READY])
        error->example[FILTER_NODE_READY] = first[FILTER_NODE_READY]->name;
    const struct node_state *tainted = first[FILTER_TAINT_TOLERATION];
    const struct taint *taint =
        tainted
            ? untolerated_taint(&(struct filter_input){pod.pod_set->pod_class.spec, .node = tainted->node})
            : NULL;
    error->example[FILTER_TAINT_TOLERATION] = taint ? taint->key : NULL;
}
