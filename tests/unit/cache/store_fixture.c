#include "store_fixture.h"

#include "policy/cluster/ownership.h"

#define PICK(seed, ...)                                                                                      \
    (((const char *[]){__VA_ARGS__})[random_between(seed, 0, ROWS(((const char *[]){__VA_ARGS__})) - 1)])
#define AWAY(fields)                                                                                         \
    "'affinity':{'podAntiAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':[{" fields              \
    "'topologyKey':'zone'}]}},"

enum { NODES = 6, NAMESPACES = 7 };

enum kind slot_kind(size_t slot)
{
    static const enum kind KINDS_BY_TURN[] = {KIND_POD, KIND_POD, KIND_POD, KIND_REPLICA_SET,
                                              KIND_DEPLOYMENT};
    return slot < NODES ? KIND_NODE : KINDS_BY_TURN[slot % ROWS(KINDS_BY_TURN)];
}

static const char *pod_body(struct arena *arena, uint64_t *seed, bool plain, unsigned generation)
{
    const char *rules = plain ? ""
                              : PICK(seed, "", "'priority':-3,", "'hostNetwork':true,", AWAY(""),
                                     AWAY("'namespaces':['ns-1'],"), AWAY("'namespaceSelector':{},"));
    const char *cpu = plain ? "100m" : PICK(seed, "1", "250m", "8Ei");
    int node = (int)random_between(seed, -2, NODES - 1);
    return arena_printf(arena,
                        "'spec':{%s'nodeName':'%s','containers':[{'ports':[{'containerPort':80}],'resources':"
                        "{'requests':{'cpu':'%s','example.com/gpu':1}}}]},'status':{'phase':'%s'}",
                        rules, node < 0 ? "" : arena_printf(arena, "x-%d-%u", node, generation), cpu,
                        PICK(seed, "Running", "Running", "Pending", "Succeeded"));
}

/* A slot in the same namespace, so that owners come and go too. */
static size_t owner_slot(size_t slot, const char *kind)
{
    size_t owner = slot % NAMESPACES + NAMESPACES;
    while (slot_kind(owner) != (text_equal(kind, "ReplicaSet") ? KIND_REPLICA_SET : KIND_DEPLOYMENT))
        owner += NAMESPACES;
    return owner;
}

const char *slot_text(struct arena *arena, size_t slot, uint64_t *seed, unsigned generation)
{
    bool plain = random_between(seed, 0, 1); /* so that many pods share a class */
    const char *owner = plain ? "ReplicaSet" : PICK(seed, "Job", "Deployment", NULL);
    const char *owned =
        !owner ? ""
               : arena_printf(arena, ",'ownerReferences':[{'controller':true,'kind':'%s','name':'x-%zu-%u'}]",
                              owner, owner_slot(slot, owner), generation);
    const char *body;
    if (slot_kind(slot) == KIND_NODE)
        body = arena_printf(arena, "'spec':{'taints':[%s]},'status':{'allocatable':{'pods':9,'cpu':%s}}",
                            plain ? "" : "{'key':'ToBeDeletedByClusterAutoscaler','effect':'NoSchedule'}",
                            PICK(seed, "1", "4"));
    else if (slot_kind(slot) == KIND_POD)
        body = pod_body(arena, seed, plain, generation);
    else
        body = arena_printf(arena, "'spec':{'replicas':%s,'template':{'spec':{'containers':[{}]}}}",
                            PICK(seed, "0", "1", "2"));
    return arena_printf(arena,
                        "{'metadata':{'name':'x-%zu-%u','namespace':'ns-%zu','labels':{'g':'%u'}%s%s},%s}",
                        slot, generation, slot % NAMESPACES, generation, owned,
                        PICK(seed, "", "", "", ",'deletionTimestamp':'2027-01-01T00:00:00Z'"), body);
}

const struct json *store_document(struct arena *arena, const char *text)
{
    char *json = arena_text(arena, text, strlen(text));
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\''))
        *quote = '"';
    struct error error;
    const struct json *document = json_parse(arena, json, strlen(json), &error);
    if (!document)
        fail_msg("%s in %s", error.text, json);
    return document;
}

/*
 * Each object demands its entries in the indexes, and `demanded` counts them. If the indexes hold exactly
 * that many, they hold nothing else.
 */
struct audit {
    const struct cluster *cluster;
    size_t demanded, held;
    const char *fault;
};

static void require(struct audit *audit, bool condition, const char *index)
{
    if (!condition && !audit->fault)
        audit->fault = index;
}

static void demand(struct audit *audit, const void *items, size_t count, const void *wanted,
                   const char *index)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += memcmp((const char *)items + i * sizeof wanted, &wanted, sizeof wanted) == 0;
    require(audit, found == 1, index);
    audit->demanded++;
}
#define DEMAND(audit, vector, wanted) demand(audit, (vector).items, (vector).count, wanted, #vector)

static void audit_group(struct audit *audit, const struct namespace_index *in_ns,
                        const struct pod_group *group)
{
    const struct cluster *cluster = audit->cluster;
    const struct pod_class *pod_class = group->pod_class;
    size_t pending = 0, terminating = 0;
    FOR_EACH (pod, group->pods)
        pending += !(*pod)->node_name && !(*pod)->terminating;
    FOR_EACH (pod, group->pods)
        terminating += (*pod)->terminating;
    require(audit, group->pods.count > 0 && group->pending == pending && group->terminating == terminating,
            "a group's counts");
    audit->held += group->pods.count;
    if (pending > 0)
        DEMAND(audit, cluster->pending, group);
    DEMAND(audit, cluster_dependents(cluster, in_ns->name, owner_key(pod_class->owner))->groups, group);
    require(audit, group->unwanted == removal_of(cluster, pod_class).expected, "a group's mark as unwanted");
    audit->demanded += group->unwanted;
    if (pod_class->spec->host_ports.count > 0)
        DEMAND(audit, cluster->with_host_ports, group);
    FOR_EACH (term, pod_class->spec->anti_affinity) {
        if (term->namespace_selector.present ||
            (term->namespaces.count && !text_listed(term->namespaces, in_ns->name)))
            DEMAND(audit, cluster->repelling, group);
        else
            DEMAND(audit, in_ns->repelling, group);
    }
}

static void audit_pod(struct audit *audit, const struct namespace_index *in_ns, const struct pod *pod)
{
    size_t groups = 0;
    FOR_EACH (group, in_ns->groups) {
        if ((*group)->pod_class == pod->pod_class) {
            DEMAND(audit, (*group)->pods, pod);
            groups++;
        }
    }
    require(audit, groups == 1, "one group for each form");
    const struct node_state *state = table_get(&audit->cluster->node_states, pod->node_name);
    require(audit, !state == !pod->node_name, "a state for each named node");
    if (state)
        DEMAND(audit, state->pods, pod);
}

static void audit_namespace(struct audit *audit, const struct namespace_index *in_ns)
{
    const struct cluster *cluster = audit->cluster;
    size_t objects = 0, finished = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        objects += in_ns->objects[kind].count;
    FOR_EACH_ENTRY (entry, &in_ns->objects[KIND_POD]) {
        if (pod_finished(entry->value))
            finished++;
        else
            audit_pod(audit, in_ns, entry->value);
    }
    require(audit, objects > 0 && finished == in_ns->finished_pods, "a space's counts");
    FOR_EACH_ENTRY (entry, &in_ns->objects[KIND_NODE]) {
        const struct node_state *state = cluster_node(cluster, entry->key);
        require(audit, state && state->node == entry->value, "a state for each node");
        DEMAND(audit, cluster->nodes, state);
    }
    FOR_EACH_ENTRY (entry, &in_ns->objects[KIND_REPLICA_SET]) {
        const struct revision *revision = entry->value;
        DEMAND(audit, cluster_dependents(cluster, in_ns->name, owner_key(revision->owner))->revisions,
               revision);
    }
    FOR_EACH_ENTRY (entry, &in_ns->objects[KIND_DEPLOYMENT])
        if (workload_unfinished(entry->value))
            DEMAND(audit, cluster->unfinished, entry->value);
    FOR_EACH (group, in_ns->groups)
        audit_group(audit, in_ns, *group);
    FOR_EACH_ENTRY (entry, &in_ns->by_owner) {
        const struct owner_index *dependents = entry->value;
        require(audit, dependents->groups.count + dependents->revisions.count > 0, "no empty family");
        audit->held += dependents->groups.count + dependents->revisions.count;
    }
    audit->held += in_ns->repelling.count;
}

static void audit_node(struct audit *audit, const struct node_state *state)
{
    const struct cluster *cluster = audit->cluster;
    require(audit, state->node == cluster_find(cluster, KIND_NODE, "", state->name), "a state's node");
    require(audit, state->node ? cluster->nodes.items[state->index] == state : state->pods.count > 0,
            "a node's index");
    for (size_t i = 0; i < CORE_RESOURCES; i++) {
        __int128 left = state->node ? state->node->allocatable.core[i] : 0;
        FOR_EACH (pod, state->pods)
            left -= (*pod)->pod_class->spec->request.core[i];
        require(audit, state->free[i] == saturate(left), "a node's free room");
    }
    int64_t lowest = INT32_MAX, leaving = 0;
    FOR_EACH (pod, state->pods) {
        lowest = min64(lowest, (*pod)->pod_class->spec->priority);
        leaving += (*pod)->terminating || (*pod)->pod_class->owner.kind == KIND_JOB;
    }
    require(audit, state->lowest_priority == lowest && state->leaving == leaving, "a node's summary");
    int64_t second = INT32_MAX, cpu_at_lowest = 0;
    FOR_EACH (pod, state->pods) {
        const struct pod_spec *spec = (*pod)->pod_class->spec;
        if (spec->priority == lowest)
            cpu_at_lowest = saturating_add(cpu_at_lowest, spec->request.core[RESOURCE_CPU]);
        else
            second = min64(second, spec->priority);
    }
    require(audit, state->second_priority == second && state->at_lowest[RESOURCE_CPU] == cpu_at_lowest,
            "a node's lowest priorities");
    audit->held += state->pods.count;
}

const char *index_fault(const struct cluster *cluster)
{
    struct audit audit = {.cluster = cluster};
    FOR_EACH_ENTRY (entry, &cluster->namespaces)
        audit_namespace(&audit, entry->value);
    FOR_EACH_ENTRY (entry, &cluster->node_states)
        audit_node(&audit, entry->value);
    for (const struct pod_group *group = cluster->unwanted; group; group = group->next_unwanted)
        audit.held += group->unwanted;
    struct autoscaler_marks marks = {.last_seen_ms = cluster->marks.last_seen_ms};
    FOR_EACH (state, cluster->nodes)
        marks_count_node(&marks, (*state)->node, 1);
    FOR_EACH_ENTRY (entry, &cluster->namespaces)
        FOR_EACH (group, ((const struct namespace_index *)entry->value)->groups)
            marks_count_pod_class(&marks, (*group)->pod_class, 1);
    require(&audit, memcmp(&marks, &cluster->marks, sizeof marks) == 0, "the counts of autoscalers' marks");
    audit.held += cluster->nodes.count + cluster->repelling.count + cluster->with_host_ports.count +
                  cluster->pending.count + cluster->unfinished.count;
    require(&audit, audit.held == audit.demanded, "no entry without an object");
    return audit.fault;
}
