/*
 * The volumes that a WaitForFirstConsumer class can still give, where several claims want one: those that are
 * available, and those that its reported capacity has room for. The volume topology has already found a node
 * where one claim can.
 *
 * A node's local volumes are counted exactly. Those that other nodes can use too are certain only if they are
 * enough for all.
 */
#include "policy/headroom/simulation/state.h"
#include "policy/scheduling/storage/volume_supply.h"

struct class_volumes {
    const struct storage_class *class;
    VECTOR(const struct volume_supply *) supplies; /* of the scenario's changes */
    int64_t wanted;                                /* by all claims */
    bool rough; /* some pods are charged for a volume that they have already */
};

static bool wants_one(const struct class_volumes *volumes, const struct pod_claim *claim)
{
    return claim_needs_volume(claim) && claim->class == volumes->class;
}

/* The most that one ordinal wants, and in `all`, the sum. */
static int64_t wanted_by_ordinal(const struct class_volumes *volumes, const struct controller *controller,
                                 int64_t *all)
{
    int64_t most = 0, here = 0;
    for (size_t i = 0; i < controller->ordinal_claims.count; i++) {
        bool wants = wants_one(volumes, &controller->ordinal_claims.items[i]);
        here = (i % controller->workload->claim_templates.count ? here : 0) + wants;
        most = max64(most, here);
        *all += wants;
    }
    return most;
}

/* A claim that several pods share takes one volume in all, so it is left to the volume topology. */
static int64_t wanted_by_pod(const struct class_volumes *volumes, const struct pod_set *pod_set)
{
    int64_t wanted = 0;
    FOR_EACH (claim, pod_set->claims)
        if (wants_one(volumes, claim) && pod_set_starts(pod_set) > 0)
            wanted += claim->per_pod ? pod_set_runs(pod_set) : pod_set_starts(pod_set) == 1;
    return wanted;
}

/* A StatefulSet's old pod hands its volumes on to the pod that replaces it, so it counts as freeing them. */
static int64_t demand(struct simulation *sim, const struct counted_resource *resource,
                      const struct pod_set *pod_set)
{
    int64_t all = 0, own = wanted_by_pod(resource->data, pod_set);
    if (!pod_set->effective && own > 0)
        return own;
    charge_work(sim->evaluation, (int64_t)pod_set->controller->ordinal_claims.count / 16);
    return own + wanted_by_ordinal(resource->data, pod_set->controller, &all);
}

static int64_t room(struct simulation *sim, const struct counted_resource *resource,
                    const struct node_state *node)
{
    const struct class_volumes *volumes = resource->data;
    int64_t worst = UNLIMITED_ROOM, best = 0;
    FOR_EACH (supply, volumes->supplies) {
        struct volumes_on_node count = supply_on_node(*supply, node->node, true);
        worst = min64(worst, count.usable >= volumes->wanted ? UNLIMITED_ROOM : count.local);
        best = saturating_add(best, count.usable);
        charge_work(sim->evaluation, WORK_PER_FILTERING);
    }
    return sim_worst_or_best(sim, worst, volumes->rough || best >= volumes->wanted ? UNLIMITED_ROOM : best);
}

typedef VECTOR(struct class_volumes *) class_vector;

static void note_claims(struct simulation *sim, class_vector *classes, claim_vector claims)
{
    FOR_EACH (claim, claims) {
        if (!claim_needs_volume(claim) || !claim->class || !claim->class->waits_for_consumer)
            continue;
        const struct volume_supply *supply = volume_supply_for(&sim->storage, claim);
        if (supply->provisions && !supply->checks_capacity &&
            (supply->volumes.count == 0 || claim->class->allowed_topologies.count == 0))
            continue;
        struct class_volumes *volumes = NULL;
        FOR_EACH (known, *classes)
            volumes = (*known)->class == claim->class ? *known : volumes;
        if (!volumes) {
            volumes = NEW(sim->arena, struct class_volumes);
            volumes->class = claim->class;
            APPEND(sim->arena, *classes, volumes);
        }
        bool listed = false;
        FOR_EACH (known, volumes->supplies)
            listed = listed || *known == supply;
        if (!listed)
            APPEND(sim->arena, volumes->supplies, supply);
    }
}

static void count_claims(struct simulation *sim, struct class_volumes *volumes)
{
    volumes->wanted = sim->unsized_pods;
    FOR_EACH (item, sim->pod_sets) {
        const struct pod_set *pod_set = *item;
        /* The claims of a StatefulSet's waiting pods are among those of its ordinals. */
        if (pod_set->effective || pod_set->controller->ordinal_claims.count == 0)
            volumes->wanted += wanted_by_pod(volumes, pod_set) * pod_set_starts(pod_set);
    }
    FOR_EACH (controller, sim->controllers) {
        int64_t all = 0, each = wanted_by_ordinal(volumes, *controller, &all);
        volumes->wanted += all;
        volumes->rough |=
            all < each * (controller_starts(*controller) - (*controller)->old_pods + (*controller)->keep);
    }
}

static void find(struct simulation *sim)
{
    class_vector classes = {0};
    if (!sim->has_storage || sim->evidence->unreadable & KIND_BIT(KIND_VOLUME))
        return;
    FOR_EACH (pod_set, sim->placeable)
        if ((*pod_set)->controller->role <= ROLE_SAME_RELEASE)
            note_claims(sim, &classes, (*pod_set)->claims);
    FOR_EACH (controller, sim->controllers)
        if ((*controller)->role <= ROLE_SAME_RELEASE)
            note_claims(sim, &classes, (*controller)->ordinal_claims);
    FOR_EACH (volumes, classes) {
        count_claims(sim, *volumes);
        if ((*volumes)->wanted > 1 && !assuming(&sim->assumptions, ASSUME_VOLUMES_APPEAR))
            sim_add_counted_resource(
                sim, arena_printf(sim->arena, "volumes of class %s", (*volumes)->class->object.name),
                (struct counted_resource){&FREE_VOLUMES, *volumes});
    }
}

const struct counted_type FREE_VOLUMES = {CAUSE_VOLUME, find, demand, .room = room};
