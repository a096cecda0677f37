#include "policy/workloads/revision_history.h"

struct history_search {
    const struct cluster *cluster;
    struct change change;
    struct arena *arena;
    struct revision_history history;
};

static bool is_desired(const struct history_search *search, struct template_identity identity)
{
    return template_equal(identity, search->change.desired->pod.identity);
}

static bool template_unchanged(const struct history_search *search)
{
    return search->change.current && is_desired(search, search->change.current->pod.identity);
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
static bool adopts_revision(const struct history_search *search, const struct revision *revision,
                            enum kind kind)
{
    return revision->object.kind == kind && !revision->deleting &&
           selector_matches(&search->change.desired->selector, revision->labels);
}

static const struct owner_index *orphans(const struct history_search *search)
{
    return cluster_dependents(search->cluster, search->change.desired->object.ns, NO_OWNER);
}

static void add_predecessor(struct history_search *search, struct pod_group *group)
{
    search->history.had_predecessor = true;
    APPEND(search->arena, search->history.predecessor, group);
}

static int64_t add_group(struct history_search *search, const struct pod_group *group,
                         const struct revision *revision, bool current)
{
    struct revision_history *history = &search->history;
    int64_t added = 0;
    FOR_EACH (item, group->pods) {
        const struct pod *pod = *item;
        /* A StatefulSet adopts only the pods that are named as its own. */
        bool adopted = !pod->pod_class->owner.name && traits_of(search->change.desired)->has_ordinals;
        if (!pod_active(pod) || (adopted && pod_ordinal(search->change.desired, pod) < 0))
            continue;
        APPEND(search->arena, history->pods, (struct owned_pod){pod, revision, current});
        __builtin_prefetch(pod->node_name);
        added++;
        if (revision && revision->spec &&
            (!history->sample || pod->created_ms > history->sample->created_ms)) {
            history->sample = pod;
            history->sample_template = revision->spec;
        }
    }
    return added;
}

static void add_replica_set(struct history_search *search, const struct revision *set)
{
    struct revision_history *history = &search->history;
    bool current = is_desired(search, set->identity);
    if (current)
        history->hash = set->hash;
    if (set->replicas == 0)
        return;
    history->active_sets++;
    if (!history->newest_active || set->created_ms > history->newest_active->created_ms)
        history->newest_active = set;
    int64_t pods = 0;
    FOR_EACH (group, cluster_dependents(search->cluster, set->object.ns, set->object.name)->groups)
        if ((*group)->pod_class->owner.kind == KIND_REPLICA_SET &&
            uids_match((*group)->pod_class->owner.uid, set->uid))
            pods += add_group(search, *group, set, current);
    if (!current)
        history->uncreated_old += max64(0, set->replicas - pods);
}

/* For evidence without ReplicaSets, such as a snapshot of a few kinds. */
static void add_by_selector(struct history_search *search)
{
    const struct workload *workload = search->change.desired;
    FOR_EACH (group, cluster_namespace(search->cluster, workload->object.ns)->groups) {
        const struct pod_class *pod_class = (*group)->pod_class;
        bool owned = pod_class->owner.kind == KIND_REPLICA_SET &&
                     text_starts_with(pod_class->owner.name, workload->object.name);
        if ((owned || !pod_class->owner.name) && selector_matches(&workload->selector, pod_class->labels))
            add_group(search, *group, NULL, template_unchanged(search));
    }
}

static void add_predecessors_set(struct history_search *search, const struct revision *set)
{
    search->history.had_predecessor = true;
    FOR_EACH (group, cluster_dependents(search->cluster, set->object.ns, set->object.name)->groups)
        if ((*group)->pod_class->owner.kind == KIND_REPLICA_SET)
            add_predecessor(search, *group);
}

/* Pods that have outlived their ReplicaSet, which was deleted with them or without them. */
static void find_pods_without_sets(struct history_search *search)
{
    const struct workload *workload = search->change.desired;
    for (struct pod_group *group = search->cluster->unwanted; group; group = group->next_unwanted) {
        const struct pod_class *pod_class = group->pod_class;
        if (text_equal(pod_class->ns, workload->object.ns) && pod_class->owner.kind == KIND_REPLICA_SET &&
            text_starts_with(pod_class->owner.name, workload->object.name) &&
            selector_matches(&workload->selector, pod_class->labels))
            add_predecessor(search, group);
    }
    FOR_EACH (group, orphans(search)->groups)
        if (label_value((*group)->pod_class->labels, traits_of(workload)->revision_label) &&
            selector_matches(&workload->selector, (*group)->pod_class->labels))
            search->history.had_predecessor = search->history.may_adopt_current = true;
}

static void find_through_replica_sets(struct history_search *search, const struct owner_index *dependents)
{
    bool has_sets = false;
    FOR_EACH (revision, dependents->revisions)
        if (change_owns(search->change, (*revision)->owner)) {
            has_sets = true;
            add_replica_set(search, *revision);
        } else if (names_workload(search->change, (*revision)->owner)) {
            add_predecessors_set(search, *revision);
        }
    FOR_EACH (revision, orphans(search)->revisions)
        if (adopts_revision(search, *revision, KIND_REPLICA_SET)) {
            has_sets = search->history.had_predecessor = true;
            add_replica_set(search, *revision);
        }
    if (!search->change.current)
        find_pods_without_sets(search);
    else if (!has_sets && !search->history.had_predecessor)
        add_by_selector(search);
}

typedef VECTOR(const struct revision *) revision_vector;

static revision_vector controller_revisions(struct history_search *search,
                                            const struct owner_index *dependents)
{
    revision_vector revisions = {0};
    FOR_EACH (revision, dependents->revisions)
        if (change_owns(search->change, (*revision)->owner))
            APPEND(search->arena, revisions, *revision);
        else if (names_workload(search->change, (*revision)->owner))
            search->history.had_predecessor = true;
    FOR_EACH (revision, orphans(search)->revisions)
        if (adopts_revision(search, *revision, KIND_CONTROLLER_REVISION) && (*revision)->spec)
            APPEND(search->arena, revisions, *revision);
    return revisions;
}

static void add_directly_owned(struct history_search *search, const struct pod_group *group,
                               revision_vector revisions)
{
    struct revision_history *history = &search->history;
    const char *hash =
        label_value(group->pod_class->labels, traits_of(search->change.desired)->revision_label);
    const struct revision *known = NULL;
    FOR_EACH (revision, revisions)
        known = text_equal((*revision)->hash, hash) ? *revision : known;
    bool current = hash && history->hash ? text_equal(hash, history->hash) : template_unchanged(search);
    if (add_group(search, group, known, current) > 0 && !group->pod_class->owner.name) {
        history->had_predecessor = true;
        history->may_adopt_current = history->may_adopt_current || (hash && !known && !history->hash);
    }
}

static void find_through_revisions(struct history_search *search, const struct owner_index *dependents)
{
    struct revision_history *history = &search->history;
    revision_vector revisions = controller_revisions(search, dependents);
    FOR_EACH (revision, revisions)
        if (is_desired(search, (*revision)->identity))
            history->hash = (*revision)->hash;
    if (!history->hash && template_unchanged(search))
        history->hash = search->change.current->status.update_revision;
    FOR_EACH (group, dependents->groups)
        if (change_owns(search->change, (*group)->pod_class->owner))
            add_directly_owned(search, *group, revisions);
        else if (names_workload(search->change, (*group)->pod_class->owner))
            add_predecessor(search, *group);
    FOR_EACH (group, orphans(search)->groups)
        if (selector_matches(&search->change.desired->selector, (*group)->pod_class->labels))
            add_directly_owned(search, *group, revisions);
}

struct revision_history revision_history_of(const struct cluster *cluster, struct change change,
                                            struct arena *arena)
{
    struct history_search search = {.cluster = cluster, .change = change, .arena = arena};
    const struct object *object = &change.desired->object;
    const struct owner_index *dependents = cluster_dependents(cluster, object->ns, object->name);
    if (!kind_keeps_revisions(object->kind))
        return search.history;
    if (KINDS[object->kind].revision_kind == KIND_REPLICA_SET)
        find_through_replica_sets(&search, dependents);
    else
        find_through_revisions(&search, dependents);
    return search.history;
}
