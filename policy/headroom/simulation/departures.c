/* Pods that are on their way out, so that their room and quota come free whatever the rollout does. */
#include "policy/headroom/helm_release.h"
#include "policy/headroom/simulation/world.h"
#include "policy/model/ownership.h"

static bool form_leaves(struct world *world, const struct pod_form *form)
{
    return form_set_has(&world->departing, form) ||
           (form->owner.name && form->owner.kind == KIND_JOB && hoping(&world->hopes, HOPE_JOBS_END));
}

bool world_pod_leaves(struct world *world, const struct pod *pod)
{
    return pod->terminating || pod == world->scenario->tweak.deleted || form_leaves(world, pod->form);
}

int64_t world_pods_leaving(struct world *world, const struct pod_group *group)
{
    const struct pod *deleted = world->scenario->tweak.deleted;
    size_t leaving = group->terminating + (deleted && deleted->form == group->form && pod_active(deleted));
    return (int64_t)(leaving == group->pods.count || form_leaves(world, group->form) ? group->pods.count
                                                                                     : leaving);
}

void world_depart(struct world *world, const struct pod *pod, const struct node_state *node)
{
    form_set_add(&world->departing, pod->form, world->arena);
    if (!node)
        return;
    if (!world->departing_by_node)
        world->departing_by_node =
            NEW_ARRAY(world->arena, pod_vector *, world->evidence->cluster->nodes.count);
    pod_vector **pods = &world->departing_by_node[node->index];
    if (!*pods)
        *pods = NEW(world->arena, pod_vector);
    FOR_EACH (known, **pods)
        if (*known == pod)
            return;
    APPEND(world->arena, **pods, pod);
}

static void depart_group(struct world *world, const struct pod_group *group)
{
    FOR_EACH (pod, group->pods)
        if (!(*pod)->terminating)
            world_depart(world, *pod, cluster_node(world->evidence->cluster, (*pod)->node_name));
    world->trial->work -= (int64_t)group->pods.count;
}

void world_remove_predecessor(struct world *world, struct change change, const struct lineage *lineage)
{
    /* A file may simply lack the workload that these pods belong to. */
    bool certain = world->evidence->live || !change.desired->unsubmitted;
    FOR_EACH (group, lineage->predecessor)
        if ((*group)->terminating < (*group)->pods.count &&
            (certain || hoping(&world->hopes, HOPE_UNWANTED_GO)))
            depart_group(world, *group);
}

/* A dump of nodes and pods alone says nothing of owners. One with ReplicaSets is taken to have Deployments.
 */
static bool kind_was_read(const struct evidence *evidence, enum kind kind)
{
    return !(evidence->unreadable & KIND_BIT(kind)) &&
           (evidence->live || evidence->cluster->counts[kind] > 0 || kind == KIND_DEPLOYMENT ||
            evidence->cluster->counts[KIND_CONTROLLER_REVISION] > 0);
}

static void remove_unwanted(struct world *world)
{
    const struct evidence *evidence = world->evidence;
    for (const struct pod_group *group = evidence->cluster->unwanted; group; group = group->next_unwanted) {
        if (group->terminating == group->pods.count || form_set_has(&world->claimed, group->form) ||
            form_set_has(&world->departing, group->form))
            continue;
        struct removal removal = removal_of(evidence->cluster, group->form);
        if (removal.absent != KIND_OTHER && !kind_was_read(evidence, removal.absent))
            continue;
        bool certain = removal.certain && (evidence->live || removal.absent == KIND_OTHER);
        if (certain || hoping(&world->hopes, HOPE_UNWANTED_GO))
            depart_group(world, group);
    }
}

static void drop(struct world *world, workload_list workloads)
{
    FOR_EACH (workload, workloads) {
        struct change none = {*workload, *workload};
        struct lineage lineage = lineage_of(world->evidence->cluster, none, world->arena);
        APPEND(world->arena, world->dropped, *workload);
        FOR_EACH (member, lineage.members)
            world_depart(world, member->pod, cluster_node(world->evidence->cluster, member->pod->node_name));
    }
}

void world_add_departures(struct world *world)
{
    drop(world, world->evidence->dropped);
    remove_unwanted(world);
    const struct release_members *release = &world->trial->release;
    if (release->workloads.count + release->other_pods.count == 0 ||
        !hoping(&world->hopes, HOPE_RELEASE_DROPS))
        return;
    drop(world, (workload_list){release->workloads.items, release->workloads.count});
    FOR_EACH (group, release->other_pods)
        depart_group(world, *group);
}
