/* What the claims that are made for new pods cost of a ResourceQuota, and whether a LimitRange allows them.
 */
#include <inttypes.h>

#include "policy/headroom/simulation/state.h"
#include "policy/scheduling/storage/claim_limits.h"

/* A claim that a pod mounts exists, even if a dump lacks it. */
static bool must_be_created(struct simulation *sim, const struct controller *controller, size_t at)
{
    const struct workload *set = controller->workload;
    const struct pod_claim *claim = &controller->ordinal_claims.items[at];
    if (claim->claim || sim->evidence->unreadable & KIND_BIT(KIND_CLAIM))
        return false;
    int64_t ordinal = set->first_ordinal + (int64_t)(at / set->claim_templates.count);
    const struct pod *pod = cluster_find(sim->evidence->cluster, KIND_POD, set->object.ns,
                                         arena_printf(sim->arena, "%s-%" PRId64, set->object.name, ordinal));
    return !pod || !text_listed(pod->pod_class->spec->claims, claim->name);
}

static void check_limits(struct simulation *sim, struct pod_set *pod_set,
                         const struct claim_template *written)
{
    if (!pod_set->rejection.message)
        pod_set->rejection = (struct rejection){
            CAUSE_LIMIT_RANGE, claim_outside_limits(&sim->storage, pod_set->pod_class.ns, written)};
}

/* `missing` is by claim template. */
static void charge_ordinals(struct simulation *sim, struct controller *controller, const int64_t *missing,
                            size_t index)
{
    struct quota_balance *balance = &sim->balances.items[index];
    claim_templates templates = controller->workload->claim_templates;
    int64_t starts = controller_starts(controller), each = 0, total = 0;
    for (size_t i = 0; i < templates.count; i++) {
        const struct claim_request *request = &templates.items[i].request;
        int64_t usage =
            claim_quota_usage(&sim->storage, balance->quota, balance->key, request, request->bytes);
        each = saturating_add(each, missing[i] > 0 ? usage : 0);
        total = saturating_add(total, saturating_multiply(usage, min64(missing[i], starts)));
    }
    int64_t excess = saturating_multiply(each, starts) - total;
    if (excess > 0 && controller->role != ROLE_JUDGED) {
        if (!assuming(&sim->assumptions, ASSUME_QUOTA_SETTLES))
            balance->room = saturating_add(balance->room, -total);
        return;
    }
    /*
     * The pods of a pod set cost the same, but an ordinal that has its claims needs no more. So all are
     * charged, and the quota is given the difference. A rollout frees no claim, so only the total decides.
     */
    balance->room = saturating_add(balance->room, excess);
    FOR_EACH (pod_set, sim->pod_sets)
        if ((*pod_set)->controller == controller && (*pod_set)->effective)
            (*pod_set)->quota_usage[index] = saturating_add((*pod_set)->quota_usage[index], each);
}

static void charge_stateful_set(struct simulation *sim, struct controller *controller)
{
    claim_templates templates = controller->workload->claim_templates;
    int64_t *missing = NEW_ARRAY(sim->arena, int64_t, templates.count);
    for (size_t i = 0; i < controller->ordinal_claims.count; i++)
        missing[i % templates.count] += must_be_created(sim, controller, i);
    for (size_t i = 0; i < templates.count; i++)
        FOR_EACH (pod_set, sim->pod_sets)
            if (missing[i] > 0 && (*pod_set)->controller == controller && (*pod_set)->effective)
                check_limits(sim, *pod_set, &templates.items[i]);
    for (size_t i = 0; i < sim->balances.count; i++)
        if (text_equal(sim->balances.items[i].quota->object.ns, controller->workload->object.ns) &&
            quota_key_counts_claims(sim->balances.items[i].key))
            charge_ordinals(sim, controller, missing, i);
}

void sim_charge_claims(struct simulation *sim)
{
    FOR_EACH (pod_set, sim->pod_sets)
        if ((*pod_set)->effective)
            FOR_EACH (written, (*pod_set)->pod_class.spec->ephemeral_claims)
                check_limits(sim, *pod_set, written);
    FOR_EACH (controller, sim->controllers)
        if ((*controller)->ordinal_claims.count > 0)
            charge_stateful_set(sim, *controller);
}

/* The ordinal in the name of a claim that the set's templates would make, or -1. */
static int64_t claim_ordinal(const struct workload *set, const struct object *claim)
{
    FOR_EACH (written, set->claim_templates) {
        size_t length = strlen(written->name);
        if (!text_equal(set->object.ns, claim->ns) || !text_starts_with(claim->name, written->name) ||
            claim->name[length] != '-')
            continue;
        int64_t ordinal = pod_ordinal(set, &(struct pod){.object.name = claim->name + length + 1});
        if (ordinal >= 0)
            return ordinal;
    }
    return -1;
}

static bool goes_with_any(workload_list workloads, const struct object *claim)
{
    FOR_EACH (item, workloads) {
        const struct workload *workload = *item;
        if ((text_equal(workload->object.ns, claim->ns) &&
             text_listed(workload->pod.spec->claims, claim->name)) ||
            (workload->deletes_claims && claim_ordinal(workload, claim) >= 0))
            return true;
    }
    return false;
}

static bool is_scaled_away(workload_list sets, const struct object *claim)
{
    FOR_EACH (item, sets) {
        int64_t ordinal = claim_ordinal(*item, claim), index = ordinal - (*item)->first_ordinal;
        if (ordinal >= 0 && (index < 0 || index >= (*item)->replicas))
            return true;
    }
    return false;
}

/* The StatefulSets, live or changed, whose retention policy deletes the claims of the pods that they drop. */
static workload_list sets_that_delete_claims(struct simulation *sim, const char *ns)
{
    VECTOR(const struct workload *) sets = {0};
    FOR_EACH (planned, sim->scenario->changes)
        if (planned->change.desired->deletes_scaled_claims)
            APPEND(sim->arena, sets, planned->change.desired);
    FOR_EACH_ENTRY (entry, cluster_objects(sim->evidence->cluster, KIND_STATEFUL_SET, ns))
        if (((const struct workload *)entry->value)->deletes_scaled_claims)
            APPEND(sim->arena, sets, entry->value);
    return (workload_list){sets.items, sets.count};
}

int64_t sim_use_by_leaving_claims(struct simulation *sim, const struct quota *quota, const char *key)
{
    const struct release_members *release = &sim->evaluation->release;
    workload_list members = {release->workloads.items, release->workloads.count};
    workload_list shrinking = sets_that_delete_claims(sim, quota->object.ns);
    object_list claims = evidence_objects(sim->evidence, KIND_CLAIM, quota->object.ns, sim->arena);
    charge_work(sim->evaluation, (int64_t)(claims.count * (1 + members.count + shrinking.count +
                                                           sim->evidence->dropped.count)));
    int64_t use = 0;
    FOR_EACH (object, claims) {
        const struct claim *claim = (const struct claim *)*object;
        if (claim->deleting || goes_with_any(sim->evidence->dropped, *object) ||
            is_scaled_away(shrinking, *object) ||
            (goes_with_any(members, *object) && assuming(&sim->assumptions, ASSUME_RELEASE_DROPS)))
            use = saturating_add(use, claim_quota_usage(&sim->storage, quota, key, &claim->request,
                                                        max64(claim->request.bytes, claim->allocated_bytes)));
    }
    return use;
}
