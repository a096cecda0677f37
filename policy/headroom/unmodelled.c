#include "policy/headroom/unmodelled.h"

#include "policy/cluster/evidence.h"
#include "policy/headroom/storage_factors.h"
#include "policy/workloads/revision_history.h"

enum { MOST_FACTORS = 5 };

struct factor_check {
    const struct evidence *evidence;
    const struct pod_spec *spec;
    struct change change;
    struct arena *arena;
    struct unmodelled_factors factors;
};

static void add_factor(struct factor_check *check, enum factor_scope scope, struct remark remark)
{
    struct unmodelled_factors *factors = &check->factors;
    factors->scope = scope > factors->scope ? scope : factors->scope;
    FOR_EACH (known, factors->remarks)
        if (known->type == remark.type && text_equal(known->name, remark.name) &&
            text_equal(known->other, remark.other))
            return;
    if (factors->remarks.count < MOST_FACTORS)
        APPEND(check->arena, factors->remarks, remark);
}

/* Adds a factor if the kind cannot be read. */
static bool readable(struct factor_check *check, enum factor_scope scope, enum kind kind)
{
    if (!(check->evidence->unreadable & KIND_BIT(kind)))
        return true;
    add_factor(check, scope, REMARK(NO_READ_RIGHT, .name = KINDS[kind].plural));
    return false;
}

static const void *require(struct factor_check *check, enum factor_scope scope, enum kind kind,
                           const char *name)
{
    const void *object = evidence_find(check->evidence, kind, check->change.desired->object.ns, name);
    if (!object && readable(check, scope, kind))
        add_factor(check, scope, REMARK(MISSING_OBJECT, .name = name, .other = KINDS[kind].name));
    return object;
}

static void check_scheduling(struct factor_check *check)
{
    const struct pod_spec *spec = check->spec;
    if (spec->simplified)
        add_factor(check, PREVENTS_ANY_STALL, REMARK(TOO_MANY_RULES, ));
    if (spec->scheduler_name)
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(OTHER_SCHEDULER, .name = spec->scheduler_name));
    if (spec->node_name)
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(NODE_NAME, .name = spec->node_name));
    FOR_EACH (gate, spec->gates)
        if (!text_equal(*gate, STAGGER_GATE))
            add_factor(check, PREVENTS_NODE_STALLS, REMARK(SCHEDULING_GATE, .name = *gate));
    if (text_listed(spec->gates, STAGGER_GATE) && check->evidence->missing_gate_right)
        add_factor(check, PREVENTS_NODE_STALLS,
                   REMARK(NO_GATE_RIGHT, .name = check->evidence->missing_gate_right));
    if (spec->has_resource_claims)
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(RESOURCE_CLAIMS, ));
    if (spec->has_inline_disk)
        add_factor(check, PREVENTS_NO_STALL, REMARK(INLINE_DISK, ));
    if (spec->priority_class)
        require(check, PREVENTS_ANY_STALL, KIND_PRIORITY_CLASS, spec->priority_class);
    if (spec->runtime_class)
        require(check, PREVENTS_NODE_STALLS, KIND_RUNTIME_CLASS, spec->runtime_class);
}

static bool has_label_keys(affinity_terms terms)
{
    FOR_EACH (term, terms)
        if (term->match_label_keys.count + term->mismatch_label_keys.count > 0)
            return true;
    return false;
}

/* No kubelet is newer than its API server. */
static void require_version(struct factor_check *check, int32_t minor, const char *field)
{
    int32_t newest = 0;
    FOR_EACH (state, check->evidence->cluster->nodes)
        newest = (int32_t)max64(newest, (*state)->node->minor_version);
    if (newest > 0 && newest < minor)
        add_factor(check, PREVENTS_ANY_STALL,
                   REMARK(DROPPED_FIELD, .name = field, .numbers = {newest, minor}));
}

static void check_version(struct factor_check *check)
{
    const struct pod_spec *written = check->change.desired->pod.spec;
    if (!check->change.desired->unsubmitted)
        return;
    if (written->pod_requests.count + written->pod_limits.count > 0)
        require_version(check, 34, "pod-level resources");
    if (has_label_keys(written->affinity) || has_label_keys(written->anti_affinity))
        require_version(check, 31, "label keys in pod affinity");
}

static void check_storage(struct factor_check *check, const struct rollout_preview *preview)
{
    struct unmodelled_factors storage =
        storage_factors_of(check->evidence, check->change, preview, check->arena);
    FOR_EACH (remark, storage.remarks)
        add_factor(check, storage.scope, *remark);
}

static void check_unready_pods(struct factor_check *check)
{
    const struct workload *set = check->change.desired;
    if (!traits_of(set)->has_ordinals || set->parallel)
        return;
    struct revision_history history =
        revision_history_of(check->evidence->cluster, check->change, check->arena);
    FOR_EACH (owned, history.pods)
        if (!owned->current && owned->pod->node_name && !owned->pod->ready &&
            pod_ordinal(set, owned->pod) < (int64_t)set->first_ordinal + set->replicas)
            add_factor(check, PREVENTS_NO_STALL, REMARK(UNREADY_POD, .name = owned->pod->object.name));
}

/* An orphan that the selector does not match keeps its name until someone deletes it. */
static void check_pod_names(struct factor_check *check)
{
    const struct workload *set = check->change.desired;
    if (!traits_of(set)->has_ordinals)
        return;
    FOR_EACH (group, cluster_dependents(check->evidence->cluster, set->object.ns, NO_OWNER)->groups) {
        if (selector_matches(&set->selector, (*group)->pod_class->labels))
            continue;
        FOR_EACH (pod, (*group)->pods) {
            int64_t index = pod_ordinal(set, *pod) - set->first_ordinal;
            if (index >= 0 && index < set->replicas && !(*pod)->terminating)
                add_factor(check, PREVENTS_NO_STALL, REMARK(POD_NAME_TAKEN, .name = (*pod)->object.name));
        }
    }
}

static void check_rights(struct factor_check *check)
{
    enum kind kind = check->change.desired->object.kind;
    readable(check, PREVENTS_NO_STALL, KIND_QUOTA);
    readable(check, PREVENTS_NO_STALL, KIND_LIMIT_RANGE);
    if (check->spec->names_other_namespaces)
        readable(check, PREVENTS_NODE_STALLS, KIND_NAMESPACE);
    if (kind_rolls_out(kind))
        readable(check, PREVENTS_ANY_STALL, kind);
    if (kind_rolls_out(kind) && check->change.current)
        readable(check, PREVENTS_ANY_STALL, KINDS[kind].revision_kind);
}

struct unmodelled_factors unmodelled_factors_of(const struct evidence *evidence, struct change change,
                                                const struct rollout_preview *preview, struct arena *arena)
{
    struct factor_check check = {evidence, preview->spec, change, .arena = arena};
    if (preview->pods_to_start == 0)
        return check.factors;
    check_scheduling(&check);
    check_version(&check);
    check_storage(&check, preview);
    check_unready_pods(&check);
    check_pod_names(&check);
    check_rights(&check);
    return check.factors;
}
