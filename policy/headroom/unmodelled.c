#include "policy/headroom/unmodelled.h"

#include <inttypes.h>

#include "policy/cluster/evidence.h"
#include "policy/workloads/revision_history.h"

enum { MOST_FACTORS = 5, MOST_ORDINALS_READ = 1000 };

struct factor_check {
    const struct evidence *evidence;
    const struct pod_spec *spec;
    struct change change;
    bool has_old_pods;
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

static void check_class(struct factor_check *check, const char *claim, const char *name)
{
    const struct storage_class *class = name && *name
                                            ? require(check, PREVENTS_NO_STALL, KIND_STORAGE_CLASS, name)
                                            : storage_class_for(check->evidence, name, check->arena);
    if (class ? !class->provisions
              : !(name && *name) && readable(check, PREVENTS_NO_STALL, KIND_STORAGE_CLASS))
        add_factor(check, PREVENTS_NO_STALL, REMARK(NO_PROVISIONER, .name = claim));
}

static const struct volume *check_claim(struct factor_check *check, const struct claim *claim)
{
    if (claim->lost || claim->deleting)
        add_factor(check, PREVENTS_NO_STALL,
                   (struct remark){claim->lost ? REMARK_CLAIM_LOST : REMARK_CLAIM_DELETING,
                                   .name = claim->object.name});
    if (claim->volume_name)
        return require(check, PREVENTS_NO_STALL, KIND_VOLUME, claim->volume_name);
    check_class(check, claim->object.name, claim->storage_class);
    return NULL;
}

/* The scheduler does not check ReadWriteOnce, so it may send a second pod where the volume cannot follow. */
static void check_sharing(struct factor_check *check, const struct claim *claim, const struct volume *volume)
{
    const struct workload *workload = check->change.desired;
    bool once = claim->access.once && !claim->access.many && !claim->access.once_pod;
    if (!once || (volume && (volume->access.many || terms_name_hosts(volume->node_affinity))))
        return;
    if (check->has_old_pods && workload_surge(workload) > 0 && workload_unavailable(workload) == 0)
        add_factor(check, PREVENTS_NO_STALL, REMARK(SURGE_SHARES_DISK, .name = claim->object.name));
    else if (workload->replicas > 1 && claim_attaches_once(check->evidence, claim))
        add_factor(check, PREVENTS_NO_STALL, REMARK(REPLICAS_SHARE_DISK, .name = claim->object.name));
}

static void check_volumes(struct factor_check *check)
{
    const struct workload *workload = check->change.desired;
    FOR_EACH (name, check->spec->claims) {
        const struct claim *claim = require(check, PREVENTS_NO_STALL, KIND_CLAIM, *name);
        if (claim)
            check_sharing(check, claim, check_claim(check, claim));
    }
    FOR_EACH (written, check->spec->ephemeral_claims)
        check_class(check, written->name, written->storage_class);
    FOR_EACH (written, workload->claim_templates)
        for (int64_t i = 0; i < min64(workload->replicas, MOST_ORDINALS_READ) &&
                            readable(check, PREVENTS_NO_STALL, KIND_CLAIM);
             i++) {
            const char *name = arena_printf(check->arena, "%s-%s-%" PRId64, written->name,
                                            workload->object.name, workload->first_ordinal + i);
            const struct claim *claim = evidence_find(check->evidence, KIND_CLAIM, workload->object.ns, name);
            if (claim)
                check_claim(check, claim);
            else
                check_class(check, name, written->storage_class);
        }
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
    struct factor_check check = {evidence, preview->spec, change, preview->has_old_pods, .arena = arena};
    if (preview->pods_to_start == 0)
        return check.factors;
    check_scheduling(&check);
    check_version(&check);
    check_volumes(&check);
    check_unready_pods(&check);
    check_pod_names(&check);
    check_rights(&check);
    return check.factors;
}
