/*
 * The Deployment controller, as counts. It stops an old pod while more than replicas - maxUnavailable pods
 * are old or available, and creates a new one while there are fewer than replicas + maxSurge in all.
 */
#include <stdlib.h>

#include "policy/headroom/change.h"
#include "policy/headroom/lookup.h"
#include "policy/headroom/simulation/world.h"

enum { MOST_IMAGINED = 2000 };
enum standing { STANDING_WAITING, STANDING_UNREADY, STANDING_AVAILABLE };

static int64_t sets_older_than(const struct family *family, const struct revision *set)
{
    int64_t older = 0;
    FOR_EACH (other, family->revisions)
        older += set && (*other)->replicas > 0 && (*other)->created_ms < set->created_ms;
    return older;
}

/* Unavailable pods go first; then the oldest set; within it, by standing and then by deletion cost. */
static int64_t tier(int64_t older_sets, enum standing standing, int32_t deletion_cost)
{
    int64_t rank =
        ((int64_t)(standing == STANDING_AVAILABLE) << 24) + (min64(older_sets, 1 << 20) << 2) + standing;
    return (rank << 33) + deletion_cost - INT32_MIN;
}

/* Pods that have the desired template go after all others. */
#define TIER_OF_CURRENT (INT64_C(1) << 59)

static int by_tier(const void *a, const void *b)
{
    int64_t left = (*(struct resident *const *)a)->tier, right = (*(struct resident *const *)b)->tier;
    return (left > right) - (left < right);
}

static void add_old(struct world *world, struct actor *actor, const struct family *family,
                    const struct member *member)
{
    const struct pod *pod = member->pod;
    struct resident *old = world_add_resident(world, world_cohort_of(world, actor, pod->form), pod);
    int64_t older = sets_older_than(family, member->revision);
    enum standing standing = old->waiting ? STANDING_WAITING
                             : pod->ready ? STANDING_AVAILABLE
                                          : STANDING_UNREADY;
    int64_t spared = member->current ? TIER_OF_CURRENT : 0;
    old->tier = spared + tier(older, standing, pod->deletion_cost);
    old->tier_when_bound = spared + tier(older, STANDING_AVAILABLE, pod->deletion_cost);
}

static void adopt(struct actor *actor, const struct pod *pod)
{
    if (!pod->node_name) {
        actor->created++;
        return;
    }
    actor->bound++;
    actor->unready += actor->role == ROLE_RIVAL && !pod->ready;
}

/* The controller scales the one active set to the new count before it rolls. */
static void scale_old_set_first(struct world *world, struct actor *actor, struct change change,
                                const struct lineage *lineage)
{
    const struct revision *set = lineage->newest_active;
    if (!change.current || lineage->active_sets != 1 || actor->olds == 0 ||
        actor->bound + actor->created > 0 || change.current->replicas == change.desired->replicas)
        return;
    int64_t extra = actor->target - actor->olds;
    actor->settle = actor->target;
    if (extra <= 0)
        return;
    struct lineage old = *lineage;
    old.hash = set->hash;
    struct pod_template written = {.labels = change.current->pod.labels, .spec = set->spec};
    struct cohort *cohort = world_new_cohort(world, actor, &written, &old);
    for (int64_t i = 0; i < min64(extra, MOST_IMAGINED); i++) {
        struct resident *imagined = world_add_resident(world, cohort, NULL);
        imagined->tier = tier(0, STANDING_WAITING, 0);
        imagined->tier_when_bound = tier(0, STANDING_AVAILABLE, 0);
    }
    actor->uncreated += max64(0, extra - MOST_IMAGINED);
    actor->olds += max64(0, extra - MOST_IMAGINED);
}

/* Until the old pod stops, its disk can serve only its node. */
static void pin_to_attached_disks(struct world *world, struct actor *actor)
{
    struct cohort *cohort = actor->cohort;
    FOR_EACH (name, cohort->form.spec->claims) {
        const struct claim *claim = evidence_find(world->evidence, KIND_CLAIM, cohort->form.ns, *name);
        if (!claim || !claim_attaches_once(world->evidence, claim))
            continue;
        FOR_EACH (item, actor->residents) {
            const struct resident *old = *item;
            if (old->node && old->pod->ready && text_listed(old->cohort->form.spec->claims, *name)) {
                pin_add_node(&cohort->pin, old->node->name, world->arena);
                cohort->pin.to_host = true;
                return;
            }
        }
    }
}

/* A paused Deployment only scales what it has. */
static void plan_paused(struct world *world, struct actor *actor, struct change change,
                        const struct lineage *lineage)
{
    const struct revision *set = lineage->newest_active;
    struct lineage running = *lineage;
    struct pod_template written = change.current ? change.current->pod : change.desired->pod;
    if (set) {
        running.hash = set->hash;
        written.spec = set->spec;
    }
    actor->cohort = world_new_cohort(world, actor, &written, &running);
    FOR_EACH (member, lineage->members)
        adopt(actor, member->pod);
    actor->target = change.current ? max64(actor->bound, change.desired->replicas) : actor->bound;
    actor->created = min64(actor->created, actor->target - actor->bound);
    actor->most_at_rest = actor->target - actor->bound;
}

/* Whether it needs no further pod, and has some to spare. */
static bool only_shrinks(const struct workload *desired, const struct lineage *lineage)
{
    if (desired->paused && lineage->active_sets > 1)
        return false;
    int64_t placed = 0, pods = 0;
    FOR_EACH (member, lineage->members) {
        bool counts = member->current || desired->paused;
        pods += counts;
        placed += counts && member->pod->node_name;
    }
    return placed >= desired->replicas && pods > desired->replicas;
}

void plan_deployment(struct world *world, struct actor *actor, struct change change,
                     const struct lineage *lineage)
{
    const struct workload *desired = change.desired;
    bool shrinks = only_shrinks(desired, lineage);
    if (desired->paused && !shrinks) {
        plan_paused(world, actor, change, lineage);
        return;
    }
    const struct family *family =
        cluster_family(world->evidence->cluster, desired->object.ns, desired->object.name);
    actor->cohort = world_new_cohort(world, actor, &desired->pod, lineage);
    FOR_EACH (member, lineage->members)
        table_prefetch(&world->evidence->cluster->node_states, member->pod->node_name);
    FOR_EACH (member, lineage->members) {
        if (member->current && !shrinks)
            adopt(actor, member->pod);
        else
            add_old(world, actor, family, member);
    }
    actor->uncreated = lineage->uncreated_old;
    actor->olds += actor->uncreated;
    actor->keep = shrinks ? desired->replicas : 0;
    actor->target = shrinks ? 0 : desired->replicas;
    actor->bound = min64(actor->bound, actor->target);
    actor->unready = min64(actor->unready, actor->bound);
    actor->created = min64(actor->created, actor->target - actor->bound);

    if (desired->strategy == STRATEGY_RECREATE) {
        actor->settle = 0;
    } else if (!shrinks) {
        actor->min_serving = desired->replicas - workload_unavailable(desired);
        actor->max_total = desired->replicas + workload_surge(desired);
        scale_old_set_first(world, actor, change, lineage);
        if (workload_unavailable(desired) == 0)
            pin_to_attached_disks(world, actor);
    }
    if (world->scenario->tweak.surge_only && actor->olds > 0 && desired->strategy == STRATEGY_ROLLING) {
        actor->target =
            min64(actor->target, max64(actor->bound + actor->created, actor->max_total - actor->olds));
        actor->keep = actor->olds;
        actor->settle = AMOUNT_LIMIT;
    }
    actor->needs_replica_set = !lineage->hash && !lineage->had_predecessor && change_starts_rollout(change);
    actor->most_at_rest = actor->keep + actor->target - actor->bound + (actor->unready ? actor->olds : 0);
    if (actor->residents.count > 1)
        qsort(actor->residents.items, actor->residents.count, sizeof *actor->residents.items, by_tier);
}
