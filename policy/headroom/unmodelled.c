#include "policy/headroom/unmodelled.h"

#include "policy/cluster/evidence.h"
#include "policy/headroom/dry_run/risk.h"
#include "policy/headroom/storage_factors.h"
#include "policy/scheduling/pod/labels.h"
#include "policy/workloads/blocking_pods.h"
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
    if (spec->autoscaled)
        add_factor(check, PREVENTS_NO_STALL, REMARK(NEXT_RECOMMENDATION, ));
    if (spec->has_resource_claims)
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(RESOURCE_CLAIMS, ));
    if (spec->has_inline_disk)
        add_factor(check, PREVENTS_NO_STALL, REMARK(INLINE_DISK, ));
    if (spec->priority_class && !priority_class_named(check->evidence, spec->priority_class))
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

static void require_version(struct factor_check *check, int32_t minor, const char *field)
{
    int32_t running = evidence_least_minor(check->evidence);
    if (running > 0 && running < minor)
        add_factor(check, PREVENTS_ANY_STALL,
                   REMARK(DROPPED_FIELD, .name = field,
                          .numbers = {running, minor, check->evidence->version.minor}));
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

static void check_blocking_pods(struct factor_check *check)
{
    struct blocking_pods blocking = blocking_pods_of(check->evidence, check->change, check->arena);
    if (blocking.stuck)
        add_factor(check, PREVENTS_NO_STALL,
                   REMARK(STUCK_POD, blocking.stuck->object.name, blocking.stuck->node_name,
                          .numbers = {traits_of(check->change.desired)->has_ordinals}));
    if (blocking.unready_old)
        add_factor(check, PREVENTS_NO_STALL, REMARK(UNREADY_POD, .name = blocking.unready_old->object.name));
    else if (blocking.unready)
        add_factor(check, PREVENTS_NO_STALL,
                   REMARK(UNREADY_POD_HOLDS_UP, .name = blocking.unready->object.name,
                          .numbers = {check->change.desired->parallel}));
}

static void check_unknown_value_in(struct factor_check *check, const struct object *object, const char *value)
{
    if (value)
        add_factor(
            check, PREVENTS_ANY_STALL,
            REMARK(UNKNOWN_VALUE_IN, value,
                   .other = arena_printf(check->arena, "%s %s", KINDS[object->kind].name, object->name)));
}

static void check_repelling_pods(struct factor_check *check, const group_vector *groups)
{
    FOR_EACH (group, *groups)
        if ((*group)->pod_class->spec->has_unknown_value)
            add_factor(check, PREVENTS_NODE_STALLS, REMARK(UNKNOWN_VALUE_IN_POD, ));
}

static void check_unknown_values_around(struct factor_check *check)
{
    const struct evidence *evidence = check->evidence;
    const struct pod_spec *spec = check->spec;
    const char *ns = check->change.desired->object.ns;
    const struct priority_class *priority =
        spec->priority_class ? priority_class_named(evidence, spec->priority_class) : NULL;
    if (priority)
        check_unknown_value_in(check, &priority->object, priority->unknown_value);
    const struct runtime_class *runtime =
        spec->runtime_class ? evidence_find(evidence, KIND_RUNTIME_CLASS, "", spec->runtime_class) : NULL;
    if (runtime)
        check_unknown_value_in(check, &runtime->object, runtime->unknown_value);
    object_list quotas = evidence_objects(evidence, KIND_QUOTA, ns, check->arena);
    FOR_EACH (quota, quotas)
        check_unknown_value_in(check, *quota, ((const struct quota *)*quota)->unknown_value);
    check_repelling_pods(check, &cluster_namespace(evidence->cluster, ns)->repelling);
    check_repelling_pods(check, &evidence->cluster->repelling);
}

static void check_fields(struct factor_check *check)
{
    const struct workload *workload = check->change.desired;
    int32_t minor = check->evidence->version.minor;
    /* An API server whose fields Berth all knows will drop any other. */
    bool dropped = workload->unsubmitted && minor > 0 && minor <= NEWEST_KNOWN_MINOR;
    if (workload->unknown_value)
        add_factor(check, PREVENTS_ANY_STALL, REMARK(UNKNOWN_VALUE, .name = workload->unknown_value));
    if (workload->unknown_field && !dropped)
        add_factor(check, PREVENTS_ANY_STALL, REMARK(UNKNOWN_FIELD, .name = workload->unknown_field));
    if (workload->unmodelled_field)
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(UNMODELLED_FIELD, .name = workload->unmodelled_field));
    if (workload->managed_by)
        add_factor(check, PREVENTS_ANY_STALL, REMARK(OTHER_CONTROLLER, .name = workload->managed_by));
}

/* Rejections that are not certain. The certain ones are in policy/scheduling/pod. */
static void check_admission(struct factor_check *check)
{
    const struct workload *workload = check->change.desired;
    const char *ns = workload->object.ns, *account = workload->pod.service_account;
    if (account && evidence_has_read(check->evidence, KIND_SERVICE_ACCOUNT, ns))
        require(check, PREVENTS_NO_STALL, KIND_SERVICE_ACCOUNT, account);
    if (workload->pod.invalid_field)
        add_factor(check, PREVENTS_NO_STALL, REMARK(INVALID_FIELD, .name = workload->pod.invalid_field));
    int64_t length = (int64_t)strlen(workload->object.name);
    if (traits_of(workload)->has_ordinals && length + 1 + LONGEST_HASH > LONGEST_LABEL_VALUE &&
        !revision_history_of(check->evidence->cluster, check->change, check->arena).hash)
        add_factor(check, PREVENTS_NO_STALL, REMARK(NAME_MAY_BE_TOO_LONG, .numbers = {length}));
}

static void check_labels(struct factor_check *check)
{
    /* PodTopologyLabelsAdmission copies these from a pod's node when it is bound. */
    static const char *const FROM_NODE[] = {"topology.kubernetes.io/zone", "topology.kubernetes.io/region"};
    enum { FROM_NODE_SINCE = 35 };
    const struct workload *workload = check->change.desired;
    bool simulated = traits_of(workload)->has_ordinals && workload->replicas <= MOST_LABELLED_ORDINALS;
    text_list keys = simulated ? (text_list){0} : labels_of_each_pod(workload);
    const char *key = label_read_by(check->spec, keys);
    key = key ? key : label_read_by_others(check->evidence->cluster, workload->object.ns, keys);
    if (key)
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(UNKNOWN_POD_LABEL, .name = key));
    key = label_read_by(check->spec, (text_list){FROM_NODE, COUNT_OF(FROM_NODE)});
    if (key && !label_value(workload->pod.labels, key) && evidence_may_run(check->evidence, FROM_NODE_SINCE))
        add_factor(check, PREVENTS_NODE_STALLS, REMARK(UNKNOWN_POD_LABEL, .name = key));
}

/* The scheduler ignores spec.os, and the kubelet does not. */
static void check_os(struct factor_check *check)
{
    static const char OS_LABEL[] = "kubernetes.io/os";
    const char *os = check->change.desired->pod.os;
    if (!os || text_equal(os, label_value(check->spec->node_selector, OS_LABEL)))
        return;
    struct assumptions none = {0};
    FOR_EACH (state, check->evidence->cluster->nodes) {
        const struct node *node = (*state)->node;
        const char *found = label_value(node->metadata.labels, OS_LABEL);
        if (found && !text_equal(found, os) &&
            first_failed_filter(&(struct filter_input){check->spec, node, .assumptions = &none}) ==
                FILTERS_PASSED) {
            add_factor(check, PREVENTS_NO_STALL, REMARK(OTHER_OS, os, .other = node->object.name));
            return;
        }
    }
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

static void check_daemon_set(struct factor_check *check)
{
    const struct object *object = &check->change.desired->object;
    if (!KINDS[object->kind].per_node)
        return;
    if (!check->change.current && check->change.desired->unsubmitted &&
        !evidence_has_read(check->evidence, object->kind, object->ns) &&
        revision_history_of(check->evidence->cluster, check->change, check->arena).predecessor.count > 0)
        add_factor(check, PREVENTS_ANY_STALL, REMARK(DAEMON_SET_UNREAD, ));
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
    if (kind_keeps_revisions(kind) && check->change.current)
        readable(check, PREVENTS_ANY_STALL, KINDS[kind].revision_kind);
}

struct unmodelled_factors unmodelled_factors_of(const struct evidence *evidence, struct change change,
                                                const struct rollout_preview *preview, struct arena *arena)
{
    struct factor_check check = {evidence, preview->spec, change, .arena = arena};
    if (preview->pods_to_start == 0)
        return check.factors;
    check_fields(&check);
    check_unknown_values_around(&check);
    check_admission(&check);
    struct remark risk;
    if (dry_run_risk(evidence, change.desired, &risk))
        add_factor(&check, PREVENTS_NO_STALL, risk);
    check_scheduling(&check);
    check_version(&check);
    check_storage(&check, preview);
    check_labels(&check);
    check_os(&check);
    check_blocking_pods(&check);
    check_pod_names(&check);
    check_daemon_set(&check);
    check_rights(&check);
    return check.factors;
}
