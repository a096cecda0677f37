/* Builds the indexes of a struct cluster from the fixture's objects. */
#include "fixture.h"

#include "policy/model/ownership.h"

/* The entry of that name, for the structs that end in their name. */
static void *entry_in(struct table *table, const char *name, size_t name_offset, size_t size)
{
    char *entry = table_get(table, name);
    if (!entry) {
        entry = arena_alloc(&given.arena, 1, size + strlen(name) + 1);
        table->arena = &given.arena;
        table_put(table, memcpy(entry + name_offset, name, strlen(name) + 1), entry);
    }
    return entry;
}
#define ENTRY(type, table, key)                                                                              \
    ((struct type *)entry_in(table, key, offsetof(struct type, name), sizeof(struct type)))

static void index_object(struct cluster *cluster, struct object *object)
{
    struct space *space = ENTRY(space, &cluster->spaces, object->ns);
    space->objects[object->kind].arena = &given.arena;
    table_put(&space->objects[object->kind], object->name, object);
    cluster->counts[object->kind]++;
    if (object->kind == KIND_REPLICA_SET || object->kind == KIND_CONTROLLER_REVISION) {
        const struct revision *revision = (const struct revision *)object;
        struct family *family = ENTRY(family, &space->families, family_name(revision->owner));
        APPEND(&given.arena, family->revisions, revision);
    }
    if ((object->kind == KIND_DEPLOYMENT || object->kind == KIND_STATEFUL_SET) &&
        workload_unfinished((const struct workload *)object))
        APPEND(&given.arena, cluster->unfinished, (const struct workload *)object);
}

static void index_node(struct cluster *cluster, const struct node *node)
{
    struct node_state *state = ENTRY(node_state, &cluster->node_states, node->object.name);
    state->node = node;
    cluster_count_marks(cluster, node, 1);
    state->index = (uint32_t)cluster->nodes.count;
    node_state_recount(state);
    APPEND(&given.arena, cluster->nodes, state);
}

static struct pod_group *group_of(struct cluster *cluster, const struct pod_form *form)
{
    struct space *space = ENTRY(space, &cluster->spaces, form->ns);
    FOR_EACH (known, space->groups)
        if ((*known)->form == form)
            return *known;
    struct pod_group *group = NEW(&given.arena, struct pod_group);
    group->form = form;
    APPEND(&given.arena, space->groups, group);
    struct family *family = ENTRY(family, &space->families, family_name(form->owner));
    APPEND(&given.arena, family->groups, group);
    ownership_update_group(cluster, group);
    group_vector *repelling = form->spec->names_other_namespaces ? &cluster->repelling : &space->repelling;
    if (form->spec->anti_affinity.count > 0)
        APPEND(&given.arena, *repelling, group);
    if (form->spec->host_ports.count > 0)
        APPEND(&given.arena, cluster->with_host_ports, group);
    return group;
}

static void index_pod(struct cluster *cluster, const struct pod *pod)
{
    const struct pod_form *form = pod->form;
    struct pod_group *group = group_of(cluster, form);
    APPEND(&given.arena, group->pods, pod);
    group->terminating += pod->terminating;
    if (!pod->node_name) {
        if (!pod->terminating && group->pending++ == 0)
            APPEND(&given.arena, cluster->pending, group);
        return;
    }
    struct node_state *state = ENTRY(node_state, &cluster->node_states, pod->node_name);
    APPEND(&given.arena, state->pods, pod);
    node_state_count(state, pod);
}

const struct evidence *indexed(void)
{
    struct cluster *cluster = NEW(&given.arena, struct cluster);
    FOR_EACH (object, given.objects)
        index_object(cluster, *object);
    FOR_EACH (node, given.nodes)
        index_node(cluster, *node);
    FOR_EACH (pod, given.pods)
        index_pod(cluster, *pod);
    given.evidence.cluster = cluster;
    return &given.evidence;
}
