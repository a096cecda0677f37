/* Competing demand: admitted changes, unfinished rollouts and pending pods. */
#include "policy/headroom/lookup.h"
#include "policy/headroom/simulation/world.h"

static bool listed(workload_list workloads, const struct object *object)
{
    FOR_EACH (workload, workloads)
        if (same_object(&(*workload)->object, object))
            return true;
    return false;
}

static bool in_scenario(const struct world *world, const struct object *object)
{
    FOR_EACH (part, world->scenario->parts)
        if (same_object(&part->change.desired->object, object))
            return true;
    return listed((workload_list){world->dropped.items, world->dropped.count}, object);
}

/* Whether a part may need the pods of that namespace to stay where they are. */
static bool parts_lean_on(const struct world *world, const char *ns)
{
    FOR_EACH (part, world->scenario->parts) {
        const struct workload *workload = part->change.desired;
        const struct pod_spec *spec = workload->pod.spec;
        if (spec->affinity.count + spec->spread.count > 0 &&
            (spec->names_other_namespaces || text_equal(workload->object.ns, ns)))
            return true;
    }
    return false;
}

/* Only its own namespace has quotas and claims in common with a pod, and counts in its rules. */
static bool passes_for_stranger(const struct world *world, const char *ns, const struct pod_spec *spec)
{
    if (world->detail != DETAIL_GLANCE || spec->names_other_namespaces)
        return false;
    FOR_EACH (part, world->scenario->parts) {
        const struct workload *workload = part->change.desired;
        if (workload->pod.spec->names_other_namespaces || text_equal(workload->object.ns, ns))
            return false;
    }
    return true;
}

static bool may_start_old_pods(struct change change)
{
    const struct workload *desired = change.desired;
    return change.current &&
           (desired->paused || desired->partition > 0 || desired->replicas != change.current->replicas);
}

static void add_rollout(struct world *world, struct change change)
{
    const struct workload *desired = change.desired;
    if (!world_is_sketch(world) || may_start_old_pods(change) || parts_lean_on(world, desired->object.ns)) {
        world_add_change(world, ROLE_RIVAL, change);
    } else if (passes_for_stranger(world, desired->object.ns, desired->pod.spec)) {
        world->strangers += desired->replicas;
    } else if (desired->replicas > 0) {
        struct lineage lineage = lineage_of(world->evidence->cluster, change, world->arena);
        struct actor *actor = world_add_actor(world, ROLE_RIVAL, desired);
        actor->cohort = world_new_cohort(world, actor, &desired->pod, &lineage);
        actor->cohort->placeable = false;
        actor->target = actor->most_at_rest = desired->replicas;
    }
}

static void add_rollouts(struct world *world)
{
    const struct evidence *evidence = world->evidence;
    workload_list held = {0};
    FOR_EACH (item, evidence->held) {
        const struct object *object = &(*item)->object;
        if (in_scenario(world, object) || hoping(&world->hopes, HOPE_HOLDS_LAPSE))
            continue;
        held = evidence->held;
        const struct workload *current =
            object->kind == KIND_JOB
                ? NULL
                : cluster_find(evidence->cluster, object->kind, object->ns, object->name);
        add_rollout(world, (struct change){*item, current});
    }
    FOR_EACH (item, evidence->cluster->unfinished) {
        const struct workload *workload = *item;
        if (in_scenario(world, &workload->object) || listed(held, &workload->object))
            continue;
        add_rollout(world, (struct change){workload, workload});
    }
}

/* Whether something that is not simulated may keep the pod waiting. */
static bool may_stay_pending(const struct world *world, const struct pod *pod)
{
    const struct pod_spec *spec = pod->form->spec;
    FOR_EACH (name, spec->claims)
        if (!evidence_find(world->evidence, KIND_CLAIM, pod->object.ns, *name))
            return true;
    return (pod->unschedulable && !pod->nominated_node) || spec->scheduler_name || spec->gates.count > 0 ||
           spec->has_resource_claims;
}

static void add_pending(struct world *world, const struct pod_group *group)
{
    const struct pod_spec *spec = group->form->spec;
    FOR_EACH (gate, spec->gates)
        if (!text_equal(*gate, STAGGER_GATE))
            return;
    int64_t count = 0;
    FOR_EACH (item, group->pods) {
        const struct pod *pod = *item;
        count += !pod->node_name && !world_pod_leaves(world, pod) &&
                 !(may_stay_pending(world, pod) && hoping(&world->hopes, HOPE_PENDING_STAY));
    }
    if (count == 0)
        return;
    struct actor *actor = world_add_actor(world, ROLE_PENDING, NULL);
    actor->cohort = world_cohort_of(world, actor, group->form);
    actor->cohort->placeable = !world_is_sketch(world);
    actor->target = actor->created = actor->most_at_rest = count;
    actor->idle = world->detail == DETAIL_ALONE;
}

void world_add_rivals(struct world *world)
{
    add_rollouts(world);
    FOR_EACH (item, world->evidence->cluster->pending) {
        const struct pod_group *group = *item;
        if (passes_for_stranger(world, group->form->ns, group->form->spec))
            world->strangers += (int64_t)group->pending;
        else if (!form_set_has(&world->claimed, group->form))
            add_pending(world, group);
    }
}
