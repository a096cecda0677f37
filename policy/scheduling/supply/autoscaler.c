#include "policy/scheduling/supply/autoscaler.h"

#include "policy/cluster/evidence.h"

/* Labels that Karpenter or the cloud sets on its own, such as the zone or the instance type. */
static bool well_known(const char *key)
{
    return strstr(key, "kubernetes.io/") || strstr(key, "karpenter.") || strstr(key, "k8s.aws/") ||
           strstr(key, "k8s.io/") || strstr(key, ".csi.");
}

static bool pool_permits(const struct node_pool *pool, const char *key, const char *value)
{
    FOR_EACH (requirement, pool->requirements.requirements)
        if (text_equal(requirement->key, key) && !requirement_matches(requirement, value))
            return false;
    return true;
}

static bool pool_can_meet(const struct node_pool *pool, const struct requirement *wanted)
{
    const char *fixed =
        text_equal(wanted->key, NODE_POOL_LABEL) ? pool->object.name : label_value(pool->labels, wanted->key);
    if (fixed)
        return requirement_matches(wanted, fixed);
    bool varies = well_known(wanted->key);
    FOR_EACH (requirement, pool->requirements.requirements)
        varies = varies || text_equal(requirement->key, wanted->key);
    if (!varies)
        return requirement_matches(wanted, NULL);
    FOR_EACH (value, wanted->values)
        if (pool_permits(pool, wanted->key, *value))
            return true;
    return wanted->op != OP_IN;
}

static bool pool_meets_term(const struct node_pool *pool, const struct node_term *term)
{
    FOR_EACH (requirement, term->labels.requirements)
        if (!pool_can_meet(pool, requirement))
            return false;
    return true;
}

bool empty_node_takes(struct node node, const struct pod_spec *spec,
                      bool (*will_lose)(const struct taint *taint))
{
    /* A node that has only just registered may not report its resources yet. */
    for (size_t i = 0; i < CORE_RESOURCES; i++)
        if (node.allocatable.core[i] > 0 && spec->request.core[i] > node.allocatable.core[i])
            return false;
    node.ready = true;
    struct assumptions all = {ALL_ASSUMPTIONS, 0};
    return first_failed_filter(&(struct filter_input){spec, &node, &all, will_lose}) == FILTERS_PASSED;
}

/* As Karpenter's Requirements.Compatible. A pool's labels are ranges, so they cannot go through the filters.
 */
static bool pool_suits(const struct node_pool *pool, const struct pod_spec *spec)
{
    struct pod_spec unselective = *spec;
    unselective.node_selector.count = unselective.node_affinity.count = 0;
    if (!empty_node_takes((struct node){.taints = pool->taints}, &unselective, NULL))
        return false;
    FOR_EACH (label, spec->node_selector)
        if (!pool_can_meet(pool, &(struct requirement){label->key, OP_IN, {&label->value, 1}}))
            return false;
    FOR_EACH (term, spec->node_affinity)
        if (pool_meets_term(pool, term))
            return true;
    return spec->node_affinity.count == 0;
}

static const char *exhausted_resource(const struct node_pool *pool, const struct pod_spec *spec)
{
    FOR_EACH (limit, pool->limits) {
        int64_t left = quantity_units(limit->name, limit->value - resource_value(pool->used, limit->name));
        bool every_node_has =
            core_resource_named(limit->name) < CORE_RESOURCES || text_equal(limit->name, "nodes");
        if (left < max64(usage_of(&spec->request, limit->name), every_node_has))
            return limit->name;
    }
    return NULL;
}

struct node_supply node_pool_for(const struct evidence *evidence, const struct pod_spec *spec, bool exhausted,
                                 struct arena *arena)
{
    object_list pools = evidence_objects(evidence, KIND_NODE_POOL, "", arena);
    FOR_EACH (object, pools) {
        const struct node_pool *pool = (const struct node_pool *)*object;
        const char *resource = exhausted_resource(pool, spec);
        if (pool->malformed ? !exhausted : (resource != NULL) == exhausted && pool_suits(pool, spec))
            return (struct node_supply){SOURCE_NODE_POOL, pool->object.name, resource};
    }
    return (struct node_supply){0};
}

static bool is_condition_taint(const struct taint *taint)
{
    return text_starts_with(taint->key, "node.kubernetes.io/");
}

static bool new_copy_takes(struct node node, const struct pod_spec *spec)
{
    FOR_EACH (extended, spec->request.extended)
        if (extended->units > usage_of(&node.allocatable, extended->name))
            return false;
    node.cordoned = false;
    return empty_node_takes(node, spec, is_condition_taint);
}

static bool configured_nodes_suit(const struct cluster *cluster, const struct selector *autoscaled,
                                  const struct pod_spec *spec)
{
    bool selected_any = false;
    FOR_EACH (state, cluster->nodes)
        if (selector_matches(autoscaled, (*state)->node->metadata.labels)) {
            selected_any = true;
            if (new_copy_takes(*(*state)->node, spec))
                return true;
        }
    /* A group that is scaled to zero shows nothing of its nodes. */
    return !selected_any;
}

static enum node_source source_beside_pools(const struct evidence *evidence,
                                            const struct selector *autoscaled, const struct pod_spec *spec)
{
    const struct cluster *cluster = evidence->cluster;
    /* Its node groups are not in the API, and one at zero may have any size and labels. */
    if (cluster->counts[KIND_AUTOSCALER_STATUS] > 0 || cluster->marks.pod_classes > 0 ||
        cluster->marks.nodes[MARK_CLUSTER_AUTOSCALER] > 0)
        return SOURCE_CLUSTER_AUTOSCALER;
    if (cluster->marks.nodes[MARK_KARPENTER] > 0 && cluster->counts[KIND_NODE_POOL] == 0)
        return SOURCE_KARPENTER;
    if (autoscaled->present && configured_nodes_suit(cluster, autoscaled, spec))
        return SOURCE_CONFIGURED;
    if (evidence->unreadable & KIND_BIT(KIND_NODE_POOL))
        return SOURCE_UNREADABLE_POOLS;
    return evidence->unreadable & KIND_BIT(KIND_AUTOSCALER_STATUS) ? SOURCE_UNREADABLE_STATUS : SOURCE_NONE;
}

struct node_supply node_supply_for(const struct evidence *evidence, const struct selector *autoscaled_nodes,
                                   const struct pod_spec *spec, struct arena *arena)
{
    if (spec->node_name || label_value(spec->node_selector, HOSTNAME_LABEL) ||
        terms_name_hosts(spec->node_affinity))
        return (struct node_supply){0};
    struct node_supply pool = node_pool_for(evidence, spec, false, arena);
    return pool.source
               ? pool
               : (struct node_supply){.source = source_beside_pools(evidence, autoscaled_nodes, spec)};
}
