/* What would make an outage fit: looser budgets, bare pods moved by hand, and more nodes. */
#include <inttypes.h>

#include "policy/base/bisect.h"
#include "policy/outage/recovery.h"

enum { MOST_MODELS = 6, MOST_FIXES = 2, MOST_NEW_NODES = 1000, SHARE_OF_BUDGET = 20 };

struct node_trial {
    const struct outage_context *context;
    const struct displacement *displacement;
    outage_nodes models; /* the new nodes copy these in turn */
    struct arena *arena;
};

/* Ready, empty but for its DaemonSets' pods, and with a host name of its own. */
static struct node_state *new_node_like(const struct node_state *model, size_t index, struct arena *arena)
{
    const char *name = arena_printf(arena, "new node %zu", index);
    struct node *node = NEW(arena, struct node);
    *node = *model->node;
    node->object.name = name;
    node->ready = true;
    node->cordoned = false;
    VECTOR(struct label) labels = {0};
    FOR_EACH (label, model->node->metadata.labels)
        APPEND(arena, labels, {label->key, text_equal(label->key, HOSTNAME_LABEL) ? name : label->value});
    BORROW(node->metadata.labels, labels);
    VECTOR(struct taint) taints = {0};
    FOR_EACH (taint, model->node->taints)
        if (!text_starts_with(taint->key, "node.kubernetes.io/"))
            APPEND(arena, taints, *taint);
    BORROW(node->taints, taints);

    struct node_state *state = arena_alloc(arena, 1, sizeof *state + strlen(name) + 1);
    memcpy(state->name, name, strlen(name) + 1);
    state->node = node;
    state->index = (uint32_t)index;
    FOR_EACH (pod, model->pods)
        if ((*pod)->pod_class->tied_to_node)
            APPEND(arena, state->pods, *pod);
    node_state_recount(state);
    return state;
}

static bool recovers_with(void *data, int64_t count)
{
    const struct node_trial *trial = data;
    struct arena *arena = trial->arena;
    struct arena_mark mark = arena_mark(arena);
    struct cluster *cluster = NEW(arena, struct cluster);
    *cluster = *trial->context->evidence->cluster;
    cluster->nodes.capacity = cluster->nodes.count; /* so the first APPEND copies the list */
    for (size_t i = 0; i < (size_t)count; i++)
        APPEND(arena, cluster->nodes,
               new_node_like(trial->models.items[i % trial->models.count], cluster->nodes.count, arena));
    struct evidence evidence = *trial->context->evidence;
    evidence.cluster = cluster;
    struct headroom_rules rules = *trial->context->rules;
    rules.work_budget /= SHARE_OF_BUDGET;
    struct closed_nodes closed = trial->displacement->closed;
    closed.domain_counts = (struct table){0}; /* a new node may bring a lost zone back */
    struct recovery recovery =
        recovery_of(&(struct outage_context){&evidence, .rules = &rules, .supply = trial->context->supply},
                    &closed, arena);
    bool recovers =
        surely_recovers(&recovery, all_groups(trial->displacement), all_groups(trial->displacement));
    arena_rewind(arena, mark);
    return recovers;
}

/* 0 if no number of them is enough. */
static int64_t nodes_needed(struct node_trial *trial)
{
    int64_t most = min64(MOST_NEW_NODES, max64(trial->displacement->pods, (int64_t)trial->models.count));
    for (int64_t failed = 0, count = 1; failed < most; failed = count, count = min64(most, 2 * count))
        if (recovers_with(trial, count))
            return farthest_passing(recovers_with, trial, count, failed + 1, failed + 1);
    return 0;
}

static const char *zone_of(const struct node_state *state)
{
    return label_value(state->node->metadata.labels, "topology.kubernetes.io/zone");
}

typedef VECTOR(const struct node_state *) model_vector;

static void add_model(model_vector *models, const struct node_state *state, struct arena *arena)
{
    FOR_EACH (known, *models)
        if (text_equal(zone_of(*known), zone_of(state)) &&
            (*known)->node->taints.count == state->node->taints.count &&
            (*known)->node->allocatable.core[RESOURCE_CPU] == state->node->allocatable.core[RESOURCE_CPU])
            return;
    if (models->count < MOST_MODELS)
        APPEND(arena, *models, state);
}

/* A node can be added only in a zone that is still there. */
static bool zone_remains(const struct cluster *cluster, const struct closed_nodes *closed,
                         const struct node_state *state)
{
    if (!closed->deleted || closed->by_name.count == 1 || !zone_of(state))
        return true;
    FOR_EACH (other, cluster->nodes)
        if (text_equal(zone_of(*other), zone_of(state)) && !table_get(&closed->by_name, (*other)->name))
            return true;
    return false;
}

static void add_fix(struct outage_finding *finding, text_vector steps, struct outage_fix fix,
                    struct arena *arena)
{
    const char *before = arena_join(arena, text_list_of(steps), ", and ");
    fix.message = !fix.message       ? before
                  : steps.count == 0 ? fix.message
                                     : arena_printf(arena, "%s, and %s", before, fix.message);
    APPEND(arena, finding->fixes, fix);
}

static void add_node_fixes(struct node_trial *trial, const struct outage *outage, text_vector steps,
                           struct outage_finding *finding)
{
    struct arena *arena = trial->arena;
    const struct cluster *cluster = trial->context->evidence->cluster;
    const struct closed_nodes *closed = &trial->displacement->closed;
    model_vector models = {0};
    FOR_EACH (state, outage->nodes)
        if (zone_remains(cluster, closed, *state))
            add_model(&models, *state, arena);
    size_t closed_models = models.count;
    FOR_EACH (state, cluster->nodes)
        if (!table_get(&closed->by_name, (*state)->name) && (*state)->node->ready)
            add_model(&models, *state, arena);

    int64_t fewest = AMOUNT_LIMIT;
    FOR_EACH (model, models) {
        trial->models = (outage_nodes){model, 1};
        int64_t count = finding->fixes.count < MOST_FIXES ? nodes_needed(trial) : 0;
        if (count == 0 || count >= fewest)
            continue;
        fewest = count;
        const char *zone = zone_of(*model) ? arena_printf(arena, " in zone %s", zone_of(*model)) : "";
        add_fix(finding, steps,
                (struct outage_fix){arena_printf(arena, "add %" PRId64 " node%s like %s%s", count,
                                                 plural(count), (*model)->name, zone),
                                    (*model)->name, count},
                arena);
    }
    trial->models = outage->nodes;
    int64_t all = (int64_t)outage->nodes.count;
    if (finding->fixes.count == 0 && closed_models > 1 && recovers_with(trial, all))
        add_fix(finding, steps,
                (struct outage_fix){arena_printf(arena, "add one node like each of the %" PRId64, all),
                                    .nodes = all},
                arena);
}

void find_outage_fixes(struct outage_context *context, const struct outage *outage,
                       const struct displacement *displacement, struct outage_finding *finding,
                       struct arena *arena)
{
    text_vector steps = {0};
    FOR_EACH (refused, displacement->refused)
        APPEND(arena, steps, loosening_text(refused->eviction, arena));
    if (displacement->bare_pods.count > 0)
        APPEND(arena, steps,
               arena_printf(arena, "%s the %zu pod%s without a controller",
                            outage->type == OUTAGE_DRAIN ? "delete" : "do without",
                            displacement->bare_pods.count, plural((int64_t)displacement->bare_pods.count)));
    struct displacement loosened = displacement_of(context, outage, true, arena);
    if (loosened.groups.count > MOST_GROUPS_TOGETHER || loosened.silent)
        return;
    struct node_trial trial = {context, &loosened, outage->nodes, arena};
    struct recovery recovery = recovery_of(context, &loosened.closed, arena);
    if (!surely_recovers(&recovery, all_groups(&loosened), all_groups(&loosened)))
        add_node_fixes(&trial, outage, steps, finding);
    else if (steps.count > 0)
        add_fix(finding, steps, (struct outage_fix){0}, arena);
}
