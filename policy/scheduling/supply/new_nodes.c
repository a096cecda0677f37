/* Nodes that have yet to come: whether they would take a pod, and how many. */
#include "policy/scheduling/supply/sources.h"

bool taint_is_transient(const struct taint *taint)
{
    static const char *const PREFIXES[] = {
        "node.kubernetes.io/",
        "node.cloudprovider.kubernetes.io/",
        "node.cluster.x-k8s.io/uninitialized",
        "karpenter.sh/unregistered",
        "readiness.k8s.io/",
        "startup-taint.cluster-autoscaler.kubernetes.io/",
        "ignore-taint.cluster-autoscaler.kubernetes.io/",
        "status-taint.cluster-autoscaler.kubernetes.io/",
        "ToBeDeletedByClusterAutoscaler",
        "cloud.google.com/impending-node-termination",
    };
    for (size_t i = 0; i < COUNT_OF(PREFIXES); i++)
        if (text_starts_with(taint->key, PREFIXES[i]))
            return true;
    return strstr(taint->key, "/agent-not-ready");
}

static bool is_startup_taint(const struct node_pool *pool, const struct taint *taint)
{
    FOR_EACH (startup, pool->startup_taints)
        if (text_equal(startup->key, taint->key))
            return true;
    return false;
}

struct node node_once_started(const struct node_source *source, const struct node *node, struct arena *arena)
{
    VECTOR(struct taint) lasting = {0};
    FOR_EACH (taint, node->taints)
        if (!taint_is_transient(taint) && !(source->pool && is_startup_taint(source->pool, taint)))
            APPEND(arena, lasting, *taint);
    struct node started = *node;
    BORROW(started.taints, lasting);
    started.ready = true;
    started.cordoned = false;
    return started;
}

bool is_barred_until_started(const struct node_source *source, const struct node *node, struct arena *arena)
{
    return !node->ready || node_once_started(source, node, arena).taints.count < node->taints.count;
}

bool node_suits(const struct node *node, const struct demand *demand)
{
    for (size_t i = 0; i < COUNT_OF(demand->topologies); i++)
        if (demand->topologies[i] && !topology_allows(demand->topologies[i], node))
            return false;
    struct assumptions all = {ALL_ASSUMPTIONS, 0};
    return first_failed_filter(&(struct filter_input){
               .spec = demand->spec, .node = node, .assumptions = &all}) == FILTERS_PASSED;
}

int64_t pods_held(const struct pod_spec *spec, const struct node *node, const int64_t *free)
{
    int64_t pods = INT32_MAX;
    for (size_t i = 0; i < CORE_RESOURCES; i++)
        if (spec->request.core[i] > 0)
            pods = min64(pods, max64(0, free[i]) / spec->request.core[i]);
    FOR_EACH (extended, spec->request.extended)
        if (extended->units > 0)
            pods = min64(pods, usage_of(&node->allocatable, extended->name) / extended->units);
    return pods;
}

int64_t pods_likely_held(const struct pod_spec *spec, const struct node *node, const int64_t *free)
{
    bool apart = spec->host_ports.count + spec->anti_affinity.count > 0;
    FOR_EACH (spread, spec->spread)
        apart = apart || text_equal(spread->topology_key, HOSTNAME_LABEL);
    return min64(pods_held(spec, node, free), apart ? 1 : INT32_MAX);
}

/* Each pod of a DaemonSet has an affinity to its own node, which says nothing about another. */
static bool daemon_runs_on(const struct pod_class *daemon, const struct node *node)
{
    return daemon->owner.kind != KIND_NODE &&
           labels_include(node->metadata.labels, daemon->spec->node_selector) &&
           !untolerated_taint(&(struct filter_input){.spec = daemon->spec, .node = node});
}

void subtract_daemons(struct planned_nodes *planned, const struct node_state *sample, bool is_member)
{
    memcpy(planned->free, planned->node.allocatable.core, sizeof planned->free);
    if (!sample)
        return;
    FOR_EACH (pod, sample->pods) {
        const struct pod_class *daemon = (*pod)->pod_class;
        if (!daemon->tied_to_node || (*pod)->terminating ||
            !(is_member || daemon_runs_on(daemon, &planned->node)))
            continue;
        for (size_t i = 0; i < CORE_RESOURCES; i++)
            planned->free[i] = saturating_add(planned->free[i], -daemon->spec->request.core[i]);
    }
}

int64_t nodes_with_spares(int64_t pods, int64_t pods_per_node)
{
    return (2 * pods + pods_per_node - 1) / pods_per_node + 1;
}
