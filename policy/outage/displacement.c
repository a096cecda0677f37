/* A drain picks its pods as `kubectl drain --ignore-daemonsets --delete-emptydir-data` does. */
#include "policy/outage/displacement.h"

#include <stdlib.h>

#include "policy/cluster/ownership.h"

struct displaced_pod {
    const struct pod *pod;
    struct top_owner owner;
    const struct budget_status *budget;
};
typedef VECTOR(struct displaced_pod) displaced_pods;

struct table nodes_after(const struct outage *outage, struct arena *arena)
{
    bool drain = outage->type == OUTAGE_DRAIN;
    struct table nodes = {.arena = arena};
    FOR_EACH (state, outage->nodes) {
        struct node *node = NEW(arena, struct node);
        *node = *(*state)->node;
        VECTOR(struct taint) taints = {0};
        FOR_EACH (taint, node->taints)
            APPEND(arena, taints, *taint);
        APPEND(arena, taints,
               {.key = drain ? "node.kubernetes.io/unschedulable" : "node.kubernetes.io/unreachable",
                .effect = EFFECT_NO_SCHEDULE});
        BORROW(node->taints, taints);
        node->cordoned |= drain;
        node->ready &= drain;
        table_put(&nodes, node->object.name, node);
    }
    return nodes;
}

/* A dump may simply lack the owner, so its absence counts only in evidence that is known to be whole. */
static bool goes_anyway(const struct evidence *evidence, const struct pod *pod)
{
    struct removal removal = removal_of(evidence->cluster, pod->pod_class);
    return pod->terminating ||
           (removal.certain &&
            (removal.absent == KIND_OTHER ||
             ((evidence->live || evidence->recorded) && !(evidence->unreadable & KIND_BIT(removal.absent)))));
}

static void add_refusal(struct displacement *displacement, struct eviction eviction, struct arena *arena)
{
    FOR_EACH (known, displacement->refused)
        if (known->eviction.status == eviction.status && known->eviction.second == eviction.second) {
            known->eviction.for_good |= eviction.for_good;
            known->pods++;
            return;
        }
    APPEND(arena, displacement->refused, {eviction, 1});
}

static int by_workload(const void *left, const void *right)
{
    const struct displaced_pod *a = left, *b = right;
    const struct object *first = &a->owner.object, *second = &b->owner.object;
    int order = strcmp(first->ns, second->ns);
    order = order ? order : strcmp(first->name, second->name);
    order = order ? order : (int)first->kind - (int)second->kind;
    return order ? order : strcmp(a->pod->object.name, b->pod->object.name);
}

static int by_pod_name(const void *left, const void *right)
{
    const struct object *a = &(*(const struct pod *const *)left)->object,
                        *b = &(*(const struct pod *const *)right)->object;
    int order = strcmp(a->ns, b->ns);
    return order ? order : strcmp(a->name, b->name);
}

static bool has_pending(const struct cluster *cluster, const struct pod_class *pod_class)
{
    FOR_EACH (group, cluster_dependents(cluster, pod_class->ns, pod_class->owner.name)->groups)
        if ((*group)->pod_class == pod_class)
            return (*group)->pending > 0;
    return false;
}

static struct displaced_group *group_for(const struct cluster *cluster, struct displacement *displacement,
                                         const struct displaced_pod *displaced, struct arena *arena)
{
    const struct pod_class *pod_class = displaced->pod->pod_class;
    for (size_t i = displacement->groups.count;
         i > 0 && same_object(&displacement->groups.items[i - 1]->owner.object, &displaced->owner.object);
         i--)
        if (displacement->groups.items[i - 1]->replacement.pod_class == pod_class)
            return displacement->groups.items[i - 1];
    struct displaced_group *group = NEW(arena, struct displaced_group);
    group->workload = (struct workload){displaced->owner.object,
                                        .pod = {.labels = pod_class->labels, .spec = pod_class->spec}};
    group->replacement = (struct replacement){
        pod_class, .at_once = displaced->budget ? max64(1, displaced->budget->allowed) : AMOUNT_LIMIT,
        .has_pending = has_pending(cluster, pod_class)};
    group->owner = displaced->owner;
    group->budget = displaced->budget;
    APPEND(arena, displacement->groups, group);
    return group;
}

static void group_pods(const struct cluster *cluster, struct displacement *displacement, displaced_pods pods,
                       struct arena *arena)
{
    if (pods.count > 1)
        qsort(pods.items, pods.count, sizeof *pods.items, by_workload);
    FOR_EACH (displaced, pods) {
        struct displaced_group *group = group_for(cluster, displacement, displaced, arena);
        APPEND(arena, group->replacement.pods, displaced->pod);
        group->workload.replicas++;
        group->replacement.at_once += !displaced->pod->ready; /* it uses up no allowance */
    }
}

static size_t *count_domains(const struct cluster *cluster, const char *key, const struct table *except,
                             struct arena *arena)
{
    struct table values = {.arena = arena};
    FOR_EACH (state, cluster->nodes) {
        const char *value = label_value((*state)->node->metadata.labels, key);
        if (value && !(except && table_get(except, (*state)->name)))
            table_put(&values, value, *state);
    }
    size_t *count = NEW(arena, size_t);
    *count = values.count;
    return count;
}

/* A spread constraint needs all its domains. Knowing their number saves reading every node to find them. */
static void count_spread_domains(struct outage_context *context, struct displacement *displacement,
                                 struct arena *arena)
{
    struct closed_nodes *closed = &displacement->closed;
    bool own = closed->deleted && closed->by_name.count > 1;
    closed->domain_counts.arena = arena;
    struct table *counts = own ? &closed->domain_counts : &context->domain_counts;
    FOR_EACH (group, displacement->groups)
        FOR_EACH (spread, (*group)->replacement.pod_class->spec->spread)
            if (!table_get(counts, spread->topology_key))
                table_put(counts, spread->topology_key,
                          count_domains(context->evidence->cluster, spread->topology_key,
                                        own ? &closed->by_name : NULL, counts->arena));
    closed->domain_counts = *counts;
}

size_t leading_groups(group_list groups, bool whole_namespace)
{
    size_t count = 0;
    for (; count < groups.count; count++) {
        const struct object *first = &groups.items[0]->owner.object,
                            *next = &groups.items[count]->owner.object;
        if (whole_namespace ? !text_equal(first->ns, next->ns) : !same_object(first, next))
            break;
    }
    return count;
}

struct displacement displacement_of(struct outage_context *context, const struct outage *outage,
                                    bool loosened, struct arena *arena)
{
    const struct evidence *evidence = context->evidence;
    bool drain = outage->type == OUTAGE_DRAIN;
    struct displacement displacement = {.closed = {nodes_after(outage, arena), .deleted = !drain}};
    displaced_pods pods = {0};
    FOR_EACH (state, outage->nodes)
        FOR_EACH (item, (*state)->pods) {
            const struct pod *pod = *item;
            if (pod->pod_class->tied_to_node)
                continue;
            if (drain && !(*state)->node->ready)
                displacement.silent = *state;
            if (goes_anyway(evidence, pod))
                continue;
            displacement.pods++;
            if (!pod->pod_class->owner.name) {
                APPEND(arena, displacement.bare_pods, pod);
                continue;
            }
            struct eviction eviction = drain ? eviction_of(&context->budgets, pod) : (struct eviction){0};
            displacement.budgets_unread |= drain && !budgets_were_read(evidence, pod->object.ns);
            if (eviction.refused && !loosened)
                add_refusal(&displacement, eviction, arena);
            else
                APPEND(arena, pods, {pod, top_owner_of(evidence->cluster, pod->pod_class), eviction.status});
        }
    if (displacement.bare_pods.count > 1)
        qsort((void *)displacement.bare_pods.items, displacement.bare_pods.count,
              sizeof *displacement.bare_pods.items, by_pod_name);
    group_pods(evidence->cluster, &displacement, pods, arena);
    count_spread_domains(context, &displacement, arena);
    for (group_list rest = all_groups(&displacement); rest.count > 0;)
        find_doubts(context, &displacement, take_groups(&rest, false), arena);
    return displacement;
}
