/* Pods that are on their way out, so that their room and quota come free whatever the rollout does. */
#include "policy/cluster/helm_release.h"
#include "policy/cluster/ownership.h"
#include "policy/headroom/simulation/state.h"

static bool class_leaves(struct simulation *sim, const struct pod_class *pod_class)
{
    return class_set_has(&sim->departing, pod_class) ||
           (pod_class_may_end(pod_class) && assuming(&sim->assumptions, ASSUME_JOBS_END));
}

bool sim_pod_leaves(struct simulation *sim, const struct pod *pod)
{
    return pod->terminating || pod == sim->scenario->what_if.deleted || class_leaves(sim, pod->pod_class);
}

int64_t sim_pods_leaving(struct simulation *sim, const struct pod_group *group)
{
    const struct pod *deleted = sim->scenario->what_if.deleted;
    size_t leaving =
        group->terminating + (deleted && deleted->pod_class == group->pod_class && pod_active(deleted));
    return (int64_t)(leaving == group->pods.count || class_leaves(sim, group->pod_class) ? group->pods.count
                                                                                         : leaving);
}

void sim_remove_pod(struct simulation *sim, const struct pod *pod, const struct node_state *node)
{
    class_set_add(&sim->departing, pod->pod_class, sim->arena);
    if (!node)
        return;
    if (!sim->departing_by_node)
        sim->departing_by_node = NEW_ARRAY(sim->arena, pod_vector *, sim->evidence->cluster->nodes.count);
    pod_vector **pods = &sim->departing_by_node[node->index];
    if (!*pods)
        *pods = NEW(sim->arena, pod_vector);
    FOR_EACH (known, **pods)
        if (*known == pod)
            return;
    APPEND(sim->arena, **pods, pod);
}

static void depart_group(struct simulation *sim, const struct pod_group *group)
{
    FOR_EACH (pod, group->pods)
        if (!(*pod)->terminating)
            sim_remove_pod(sim, *pod, cluster_node(sim->evidence->cluster, (*pod)->node_name));
    charge_work(sim->evaluation, (int64_t)group->pods.count);
}

void sim_remove_predecessor(struct simulation *sim, struct change change,
                            const struct revision_history *history)
{
    /* A file may simply lack the workload that these pods belong to. If not, remove_unwanted sees to them. */
    bool certain = sim->evidence->live || !change.desired->unsubmitted;
    FOR_EACH (group, history->predecessor)
        if ((*group)->terminating < (*group)->pods.count &&
            (certain || assuming(&sim->assumptions, ASSUME_UNWANTED_GO)))
            depart_group(sim, *group);
}

/* A dump of nodes and pods alone says nothing of owners. One with ReplicaSets is taken to have Deployments.
 */
static bool kind_was_read(const struct evidence *evidence, enum kind kind)
{
    return !(evidence->unreadable & KIND_BIT(kind)) &&
           (evidence->live || evidence->recorded || evidence->cluster->counts[kind] > 0 ||
            kind == KIND_DEPLOYMENT || evidence->cluster->counts[KIND_CONTROLLER_REVISION] > 0);
}

/* A dump may have the pods of every namespace, but the workloads of only some. */
static bool owners_were_listed(const struct evidence *evidence, const char *ns)
{
    const struct cluster *cluster = evidence->cluster;
    if (evidence->live || evidence->recorded)
        return true;
    for (enum kind kind = 0; kind < KIND_COUNT && cluster->counts[KIND_DEPLOYMENT] > 0; kind++)
        if (kind_rolls_out(kind) && cluster_objects(cluster, kind, ns)->count +
                                            cluster_objects(cluster, KINDS[kind].revision_kind, ns)->count >
                                        0)
            return true;
    return false;
}

static void remove_unwanted(struct simulation *sim)
{
    const struct evidence *evidence = sim->evidence;
    for (const struct pod_group *group = evidence->cluster->unwanted; group; group = group->next_unwanted) {
        if (group->terminating == group->pods.count || class_set_has(&sim->controlled, group->pod_class) ||
            class_set_has(&sim->departing, group->pod_class))
            continue;
        struct removal removal = removal_of(evidence->cluster, group->pod_class);
        if (removal.absent != KIND_OTHER && !kind_was_read(evidence, removal.absent))
            continue;
        bool certain = removal.certain &&
                       (removal.absent == KIND_OTHER || owners_were_listed(evidence, group->pod_class->ns));
        if (certain || assuming(&sim->assumptions, ASSUME_UNWANTED_GO))
            depart_group(sim, group);
    }
}

static void drop(struct simulation *sim, workload_list workloads)
{
    FOR_EACH (workload, workloads) {
        struct change none = {*workload, *workload};
        struct revision_history history = revision_history_of(sim->evidence->cluster, none, sim->arena);
        APPEND(sim->arena, sim->dropped, *workload);
        FOR_EACH (owned, history.pods)
            sim_remove_pod(sim, owned->pod, cluster_node(sim->evidence->cluster, owned->pod->node_name));
    }
}

void sim_add_departures(struct simulation *sim)
{
    drop(sim, sim->evidence->dropped);
    remove_unwanted(sim);
    const struct release_members *release = &sim->evaluation->release;
    if (release->workloads.count + release->other_pods.count == 0 ||
        !assuming(&sim->assumptions, ASSUME_RELEASE_DROPS))
        return;
    drop(sim, (workload_list){release->workloads.items, release->workloads.count});
    FOR_EACH (group, release->other_pods)
        depart_group(sim, *group);
}
