/* Builds a world from the evidence and a scenario. */
#include "policy/headroom/simulation/world.h"

#include "policy/headroom/autoscaler.h"
#include "policy/headroom/awaited.h"
#include "policy/headroom/change.h"
#include "policy/headroom/lookup.h"
#include "policy/model/hash.h"

struct actor *world_add_actor(struct world *world, enum role role, const struct workload *workload)
{
    struct actor *actor = NEW(world->arena, struct actor);
    *actor =
        (struct actor){.role = role, .workload = workload, .max_total = AMOUNT_LIMIT, .settle = AMOUNT_LIMIT};
    APPEND(world->arena, world->actors, actor);
    return actor;
}

static struct cohort *add_cohort(struct world *world, struct actor *actor, struct pod_form form)
{
    struct cohort *cohort = NEW(world->arena, struct cohort);
    cohort->form = form;
    cohort->actor = actor;
    APPEND(world->arena, world->cohorts, cohort);
    world->trial->work -= WORK_PER_COHORT;
    return cohort;
}

struct cohort *world_cohort_of(struct world *world, struct actor *actor, const struct pod_form *form)
{
    /* Pods come group by group. */
    struct cohort *last = world->cohorts.count ? world->cohorts.items[world->cohorts.count - 1] : NULL;
    if (last && last->actor == actor && !last->draft && last->form.spec == form->spec &&
        last->form.labels.items == form->labels.items)
        return last;
    return add_cohort(world, actor, *form);
}

static label_set pod_labels(struct world *world, const struct workload *workload, label_set written,
                            const char *hash)
{
    struct label *labels = NEW_ARRAY(world->arena, struct label, written.count + 2);
    size_t count = 0;
    if (workload->object.kind == KIND_JOB) {
        labels[count++] = (struct label){"job-name", workload->object.name};
        labels[count++] = (struct label){"batch.kubernetes.io/job-name", workload->object.name};
    } else {
        /* No real hash has a space, so this matches no other workload's pods, and no existing ones. */
        hash = hash ? hash : arena_printf(world->arena, "new %s", workload->object.name);
        labels[count++] = (struct label){revision_label(workload->object.kind), hash};
    }
    FOR_EACH (label, written)
        labels[count++] = *label;
    return (label_set){labels, count};
}

struct cohort *world_new_cohort(struct world *world, struct actor *actor, const struct pod_template *written,
                                const struct lineage *lineage)
{
    const char *ns = actor->workload->object.ns;
    const struct draft *draft =
        effective_pod(world->evidence, ns, written->spec, lineage, &world->hopes, world->arena);
    label_set labels = pod_labels(world, actor->workload, written->labels, lineage ? lineage->hash : NULL);
    struct cohort *cohort =
        add_cohort(world, actor, (struct pod_form){.ns = ns, .labels = labels, .spec = &draft->spec});
    world->trial->work -=
        WORK_PER_DRAFT + work_for_breadth(written->spec, written->spec->breadth) + (int64_t)labels.count / 64;
    cohort->draft = draft;
    cohort->rejection = draft->rejection;
    cohort->rejection_cause = draft->rejection_cause;
    cohort->placeable = true;
    return cohort;
}

struct resident *world_add_resident(struct world *world, struct cohort *cohort, const struct pod *pod)
{
    struct resident *resident = NEW(world->arena, struct resident);
    *resident = (struct resident){.cohort = cohort, .pod = pod, .waiting = !pod || !pod->node_name};
    struct actor *actor = cohort->actor;
    if (resident->waiting) {
        cohort->placeable = actor->reorders = true;
        actor->waiting++;
    } else {
        resident->node = cluster_node(world->evidence->cluster, pod->node_name);
    }
    actor->olds++;
    APPEND(world->arena, actor->residents, resident);
    world->trial->work -= WORK_PER_RESIDENT;
    return resident;
}

static void plan_job(struct world *world, struct actor *actor, struct change change)
{
    actor->cohort = world_new_cohort(world, actor, &change.desired->pod, NULL);
    /* Its pods can take turns in one slot. */
    actor->target = actor->most_at_rest = change_starts_pods(change);
}

/* What is left of an actor that is taken to get out of the way. */
static void withdraw(struct world *world, struct actor *actor)
{
    FOR_EACH (resident, actor->residents)
        if ((*resident)->pod)
            world_depart(world, (*resident)->pod, (*resident)->node);
    actor->residents.count = 0;
    actor->olds = actor->waiting = actor->uncreated = 0;
    actor->idle = true;
}

struct actor *world_add_change(struct world *world, enum role role, struct change change)
{
    struct actor *actor = world_add_actor(world, role, change.desired);
    struct lineage lineage = lineage_of(world->evidence->cluster, change, world->arena);
    FOR_EACH (member, lineage.members)
        form_set_add(&world->claimed, member->pod->form, world->arena);
    world_remove_predecessor(world, change, &lineage);
    actor->may_adopt_current = lineage.may_adopt_current;
    if (change.desired->object.kind == KIND_DEPLOYMENT)
        plan_deployment(world, actor, change, &lineage);
    else if (change.desired->object.kind == KIND_STATEFUL_SET)
        plan_stateful_set(world, actor, change, &lineage);
    else
        plan_job(world, actor, change);
    if (world->detail == DETAIL_ALONE && role != ROLE_JUDGED)
        withdraw(world, actor);
    return actor;
}

static void add_parts(struct world *world, bool last)
{
    FOR_EACH (part, world->scenario->parts)
        if (part->last == last)
            world_add_change(world, part->judged ? ROLE_JUDGED : ROLE_COMPANION, part->change)->last = last;
}

/* A rival's stop can set the release going again, and so keep its last part waiting. */
static void mind_the_last_part(struct world *world)
{
    bool has_last = false;
    FOR_EACH (actor, world->actors) {
        has_last = has_last || (*actor)->last;
        (*actor)->sensitive = has_last && (*actor)->role == ROLE_RIVAL;
    }
}

static void choose_preemption(struct world *world)
{
    int64_t lowest = INT64_MAX, highest = INT64_MIN;
    FOR_EACH (actor, world->actors) {
        if ((*actor)->role != ROLE_JUDGED)
            continue;
        const struct pod_spec *spec = (*actor)->cohort->form.spec;
        int64_t reach = spec->never_preempts || world->scenario->no_preemption ? INT32_MIN : spec->priority;
        /* The scheduler tries a node without all its lower pods, of which one may be what attracts. */
        lowest = min64(lowest, spec->affinity.count > 0 ? INT32_MIN : reach);
        highest = max64(highest, reach);
    }
    world->preempts_below =
        lowest < highest && hoping(&world->hopes, HOPE_WIDE_PREEMPTION) ? highest : lowest;
}

/* Only the judged pods' preemption is simulated. Another rollout's may let it advance and free its room. */
static bool may_preempt_unseen(struct world *world, const struct cohort *cohort)
{
    const struct pod_spec *spec = cohort->form.spec;
    if (cohort->actor->role == ROLE_JUDGED || cohort->actor->olds == 0 || spec->never_preempts ||
        spec->priority <= world->preempts_below || world->scenario->no_preemption)
        return false;
    FOR_EACH (state, world->evidence->cluster->nodes)
        if ((*state)->lowest_priority < spec->priority)
            return hoping(&world->hopes, HOPE_WIDE_PREEMPTION);
    return false;
}

static void prepare_for_placing(struct world *world, struct cohort *cohort)
{
    const struct pod_spec *spec = cohort->form.spec;
    cohort->slot = world->placeable.count;
    APPEND(world->arena, world->placeable, cohort);
    FOR_EACH (extended, spec->request.extended)
        if (!text_listed(text_list_of(world->resources), extended->name))
            APPEND(world->arena, world->resources, extended->name);
    FOR_EACH (name, spec->claims) {
        const struct claim *claim = evidence_find(world->evidence, KIND_CLAIM, cohort->form.ns, *name);
        if (claim)
            pin_add_claim(&cohort->pin, world->evidence, claim, world->arena);
    }
    FOR_EACH (claim, spec->ephemeral_claims)
        pin_add_class(&cohort->pin, storage_class_for(world->evidence, claim->storage_class, world->arena),
                      world->arena);

    bool hopeful = world->hopes.granted & HOPE_NEW_NODE &&
                   (cohort->actor->role <= ROLE_COMPANION || cohort->actor->olds > 0);
    if (world->scenario->nodes_unknown || may_preempt_unseen(world, cohort))
        cohort->provider = "may be anywhere";
    else if (hopeful && awaited_seat(world->absent, world->evidence->cluster, spec, &cohort->pin))
        cohort->provider = "is expected";
    else if (hopeful && !cohort->pin.to_host)
        cohort->provider = node_provider(world->evidence, world->trial->rules, spec, world->arena);
}

static void measure(struct world *world, struct cohort *cohort)
{
    const struct usage *request = &cohort->form.spec->request;
    cohort->need = NEW_ARRAY(world->arena, int64_t, world->resources.count);
    if (world_preempts(world, &cohort->form) && cohort->actor->role != ROLE_JUDGED)
        return;
    /* A judged workload's own old pods can be preempted too, and their room is counted as free already. */
    if (world_preempts(world, &cohort->form) && cohort != cohort->actor->cohort)
        return;
    for (size_t i = 0; i < world->resources.count; i++)
        cohort->need[i] =
            i < CORE_RESOURCES ? request->core[i] : usage_of(request, world->resources.items[i]);
    if (cohort->actor->role == ROLE_JUDGED && cohort == cohort->actor->cohort &&
        cohort->need[RESOURCE_CPU] > 0)
        cohort->need[RESOURCE_CPU] += world->scenario->tweak.extra_cpu;
}

static void measure_cohorts(struct world *world)
{
    if (world->hopes.granted & HOPE_NEW_NODE)
        world->absent = absent_seats(world->evidence, world->trial->rules, world->arena);
    for (size_t i = 0; i < CORE_RESOURCES; i++)
        APPEND(world->arena, world->resources, CORE_RESOURCE_NAMES[i]);
    FOR_EACH (item, world->cohorts) {
        struct cohort *cohort = *item;
        cohort->placeable = cohort->placeable && !cohort->actor->idle;
        if (cohort->placeable)
            prepare_for_placing(world, cohort);
    }
    FOR_EACH (cohort, world->cohorts)
        measure(world, *cohort);
    world->least_need = NEW_ARRAY(world->arena, int64_t, CORE_RESOURCES);
    for (size_t i = 0; i < CORE_RESOURCES; i++) {
        world->least_need[i] = AMOUNT_LIMIT;
        FOR_EACH (cohort, world->placeable)
            world->least_need[i] = min64(world->least_need[i], (*cohort)->need[i]);
    }
}

static void shape_cohorts(struct world *world)
{
    FOR_EACH (item, world->cohorts) {
        struct cohort *cohort = *item;
        uint64_t shape = hash_mix((uintptr_t)cohort->actor, cohort->placeable ? cohort->slot + 1 : 0);
        for (size_t i = 0; i < world->resources.count; i++)
            shape = hash_mix(shape, (uint64_t)cohort->need[i]);
        for (size_t i = 0; i < world->ledgers.count; i++)
            shape = hash_mix(shape, (uint64_t)cohort->charge[i]);
        FOR_EACH (rule, cohort->counted_by)
            shape = hash_mix(shape, (*rule)->index);
        cohort->shape = shape;
    }
}

bool world_others_only_hinder(const struct world *world)
{
    FOR_EACH (cohort, world->cohorts)
        FOR_EACH (rule, (*cohort)->counted_by)
            if ((*cohort)->actor->role != ROLE_JUDGED && !rule_excludes(*rule))
                return false;
    return true;
}

void world_weigh(struct world *world, int64_t steps)
{
    enum { SMALL_WORLD = 10000 };
    int64_t left = world->trial->work - steps;
    if (left < 0 && world->work_at_start - left > SMALL_WORLD) {
        world->abandoned = true;
        trial_forfeit(world->trial);
    }
}

struct world *world_new(struct trial *trial, const struct scenario *scenario, enum detail detail)
{
    struct world *world = NEW(trial->arena, struct world);
    *world = (struct world){.trial = trial,
                            .evidence = trial->evidence,
                            .scenario = scenario,
                            .arena = trial->arena,
                            .detail = detail,
                            .work_at_start = trial->work,
                            .hopes = {scenario->hopes, 0}};
    add_parts(world, false);
    add_parts(world, true);
    world_add_departures(world);
    choose_preemption(world);
    world_add_rivals(world);
    mind_the_last_part(world);
    measure_cohorts(world);
    world_open_ledgers(world);
    world_make_rules(world);
    world_seat_residents(world);
    if (detail == DETAIL_UNPRUNED)
        world_site(world, SIZE_MAX);
    else if (!world_is_sketch(world))
        world_retire_bystanders(world);
    world_apply_rules(world);
    if (world_is_sketch(world))
        return world;
    shape_cohorts(world);
    FOR_EACH (rule, world->rules)
        if ((*rule)->spread && !(*rule)->cohort->actor->idle && !world_gives_up(world))
            rule_survey(world, *rule);
    return world;
}
