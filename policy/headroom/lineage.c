#include "policy/headroom/lineage.h"

struct survey {
    const struct cluster *cluster;
    struct change change;
    struct arena *arena;
    struct lineage lineage;
};

static bool is_desired(const struct survey *survey, struct template_identity identity)
{
    return template_equal(identity, survey->change.desired->pod.identity);
}

static bool template_unchanged(const struct survey *survey)
{
    return survey->change.current && is_desired(survey, survey->change.current->pod.identity);
}

static bool names_workload(struct change change, struct owner owner)
{
    return owner.kind == change.desired->object.kind && text_equal(owner.name, change.desired->object.name);
}

bool change_owns(struct change change, struct owner owner)
{
    if (!names_workload(change, owner))
        return false;
    if (change.current)
        return uids_match(change.current->metadata.uid, owner.uid);
    /* The API server gives a new object its UID before admission. A manifest's own is ignored. */
    return !change.desired->unsubmitted && owner.uid && text_equal(change.desired->metadata.uid, owner.uid);
}

/* As ControllerRefManager.ClaimObject: a controller adopts what has no owner and matches its selector. */
static bool adopts_revision(const struct survey *survey, const struct revision *revision, enum kind kind)
{
    return revision->object.kind == kind && !revision->deleting &&
           selector_matches(&survey->change.desired->selector, revision->labels);
}

static const struct family *orphans(const struct survey *survey)
{
    return cluster_family(survey->cluster, survey->change.desired->object.ns, NO_OWNER);
}

static void add_predecessor(struct survey *survey, struct pod_group *group)
{
    survey->lineage.had_predecessor = true;
    APPEND(survey->arena, survey->lineage.predecessor, group);
}

static int64_t add_group(struct survey *survey, const struct pod_group *group,
                         const struct revision *revision, bool current)
{
    struct lineage *lineage = &survey->lineage;
    int64_t added = 0;
    FOR_EACH (item, group->pods) {
        const struct pod *pod = *item;
        /* A StatefulSet adopts only the pods that are named as its own. */
        bool adopted = !pod->form->owner.name && survey->change.desired->object.kind == KIND_STATEFUL_SET;
        if (!pod_active(pod) || (adopted && pod_ordinal(survey->change.desired, pod) < 0))
            continue;
        APPEND(survey->arena, lineage->members, (struct member){pod, revision, current});
        __builtin_prefetch(pod->node_name);
        added++;
        if (revision && revision->spec &&
            (!lineage->sample || pod->created_ms > lineage->sample->created_ms)) {
            lineage->sample = pod;
            lineage->sample_template = revision->spec;
        }
    }
    return added;
}

static void add_replica_set(struct survey *survey, const struct revision *set)
{
    struct lineage *lineage = &survey->lineage;
    bool current = is_desired(survey, set->identity);
    if (current)
        lineage->hash = set->hash;
    if (set->replicas == 0)
        return;
    lineage->active_sets++;
    if (!lineage->newest_active || set->created_ms > lineage->newest_active->created_ms)
        lineage->newest_active = set;
    int64_t pods = 0;
    FOR_EACH (group, cluster_family(survey->cluster, set->object.ns, set->object.name)->groups)
        if ((*group)->form->owner.kind == KIND_REPLICA_SET && uids_match((*group)->form->owner.uid, set->uid))
            pods += add_group(survey, *group, set, current);
    if (!current)
        lineage->uncreated_old += max64(0, set->replicas - pods);
}

/* For evidence without ReplicaSets, such as a snapshot of a few kinds. */
static void add_by_selector(struct survey *survey)
{
    const struct workload *workload = survey->change.desired;
    FOR_EACH (group, cluster_space(survey->cluster, workload->object.ns)->groups) {
        const struct pod_form *form = (*group)->form;
        bool owned =
            form->owner.kind == KIND_REPLICA_SET && text_starts_with(form->owner.name, workload->object.name);
        if ((owned || !form->owner.name) && selector_matches(&workload->selector, form->labels))
            add_group(survey, *group, NULL, template_unchanged(survey));
    }
}

static void add_predecessors_set(struct survey *survey, const struct revision *set)
{
    survey->lineage.had_predecessor = true;
    FOR_EACH (group, cluster_family(survey->cluster, set->object.ns, set->object.name)->groups)
        if ((*group)->form->owner.kind == KIND_REPLICA_SET)
            add_predecessor(survey, *group);
}

/* Pods that have outlived their ReplicaSet, which was deleted with them or without them. */
static void survey_pods_without_sets(struct survey *survey)
{
    const struct workload *workload = survey->change.desired;
    for (struct pod_group *group = survey->cluster->unwanted; group; group = group->next_unwanted) {
        const struct pod_form *form = group->form;
        if (text_equal(form->ns, workload->object.ns) && form->owner.kind == KIND_REPLICA_SET &&
            text_starts_with(form->owner.name, workload->object.name) &&
            selector_matches(&workload->selector, form->labels))
            add_predecessor(survey, group);
    }
    FOR_EACH (group, orphans(survey)->groups)
        if (label_value((*group)->form->labels, revision_label(KIND_DEPLOYMENT)) &&
            selector_matches(&workload->selector, (*group)->form->labels))
            survey->lineage.had_predecessor = survey->lineage.may_adopt_current = true;
}

static void survey_deployment(struct survey *survey, const struct family *family)
{
    bool has_sets = false;
    FOR_EACH (revision, family->revisions)
        if (change_owns(survey->change, (*revision)->owner)) {
            has_sets = true;
            add_replica_set(survey, *revision);
        } else if (names_workload(survey->change, (*revision)->owner)) {
            add_predecessors_set(survey, *revision);
        }
    FOR_EACH (revision, orphans(survey)->revisions)
        if (adopts_revision(survey, *revision, KIND_REPLICA_SET)) {
            has_sets = survey->lineage.had_predecessor = true;
            add_replica_set(survey, *revision);
        }
    if (!survey->change.current)
        survey_pods_without_sets(survey);
    else if (!has_sets && !survey->lineage.had_predecessor)
        add_by_selector(survey);
}

typedef VECTOR(const struct revision *) revision_vector;

static revision_vector stateful_set_revisions(struct survey *survey, const struct family *family)
{
    revision_vector revisions = {0};
    FOR_EACH (revision, family->revisions)
        if (change_owns(survey->change, (*revision)->owner))
            APPEND(survey->arena, revisions, *revision);
        else if (names_workload(survey->change, (*revision)->owner))
            survey->lineage.had_predecessor = true;
    FOR_EACH (revision, orphans(survey)->revisions)
        if (adopts_revision(survey, *revision, KIND_CONTROLLER_REVISION) && (*revision)->spec)
            APPEND(survey->arena, revisions, *revision);
    return revisions;
}

static void add_stateful_group(struct survey *survey, const struct pod_group *group,
                               revision_vector revisions)
{
    struct lineage *lineage = &survey->lineage;
    const char *hash = label_value(group->form->labels, revision_label(KIND_STATEFUL_SET));
    const struct revision *known = NULL;
    FOR_EACH (revision, revisions)
        known = text_equal((*revision)->hash, hash) ? *revision : known;
    bool current = hash && lineage->hash ? text_equal(hash, lineage->hash) : template_unchanged(survey);
    if (add_group(survey, group, known, current) > 0 && !group->form->owner.name) {
        lineage->had_predecessor = true;
        lineage->may_adopt_current = lineage->may_adopt_current || (hash && !known && !lineage->hash);
    }
}

static void survey_stateful_set(struct survey *survey, const struct family *family)
{
    struct lineage *lineage = &survey->lineage;
    revision_vector revisions = stateful_set_revisions(survey, family);
    FOR_EACH (revision, revisions)
        if (is_desired(survey, (*revision)->identity))
            lineage->hash = (*revision)->hash;
    if (!lineage->hash && template_unchanged(survey))
        lineage->hash = survey->change.current->status.update_revision;
    FOR_EACH (group, family->groups)
        if (change_owns(survey->change, (*group)->form->owner))
            add_stateful_group(survey, *group, revisions);
        else if (names_workload(survey->change, (*group)->form->owner))
            add_predecessor(survey, *group);
    FOR_EACH (group, orphans(survey)->groups)
        if (selector_matches(&survey->change.desired->selector, (*group)->form->labels))
            add_stateful_group(survey, *group, revisions);
}

struct lineage lineage_of(const struct cluster *cluster, struct change change, struct arena *arena)
{
    struct survey survey = {.cluster = cluster, .change = change, .arena = arena};
    const struct object *object = &change.desired->object;
    const struct family *family = cluster_family(cluster, object->ns, object->name);
    if (object->kind == KIND_DEPLOYMENT)
        survey_deployment(&survey, family);
    else if (object->kind == KIND_STATEFUL_SET)
        survey_stateful_set(&survey, family);
    return survey.lineage;
}
