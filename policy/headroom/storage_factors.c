#include "policy/headroom/storage_factors.h"

#include <inttypes.h>

enum { MOST_ORDINALS_READ = 1000 };

struct storage_check {
    const struct evidence *evidence;
    const struct pod_spec *spec;
    struct change change;
    bool has_old_pods;
    struct arena *arena;
    struct unmodelled_factors factors;
};

static void add_factor(struct storage_check *check, struct remark remark)
{
    APPEND(check->arena, check->factors.remarks, remark);
}

/* Adds a factor if the kind cannot be read. */
static bool readable(struct storage_check *check, enum kind kind)
{
    if (!(check->evidence->unreadable & KIND_BIT(kind)))
        return true;
    add_factor(check, REMARK(NO_READ_RIGHT, .name = KINDS[kind].plural));
    return false;
}

static const void *require(struct storage_check *check, enum kind kind, const char *name)
{
    const void *object = evidence_find(check->evidence, kind, check->change.desired->object.ns, name);
    if (!object && readable(check, kind))
        add_factor(check, REMARK(MISSING_OBJECT, .name = name, .other = KINDS[kind].name));
    return object;
}

static void check_class(struct storage_check *check, const char *claim, const char *name)
{
    const struct storage_class *class = name && *name
                                            ? require(check, KIND_STORAGE_CLASS, name)
                                            : storage_class_for(check->evidence, name, check->arena);
    if (class ? !class->provisions : !(name && *name) && readable(check, KIND_STORAGE_CLASS))
        add_factor(check, REMARK(NO_PROVISIONER, .name = claim));
}

static const struct volume *check_claim(struct storage_check *check, const struct claim *claim)
{
    if (claim->lost || claim->deleting)
        add_factor(check, (struct remark){claim->lost ? REMARK_CLAIM_LOST : REMARK_CLAIM_DELETING,
                                          .name = claim->object.name});
    if (claim->volume_name)
        return require(check, KIND_VOLUME, claim->volume_name);
    check_class(check, claim->object.name, claim->storage_class);
    return NULL;
}

/* The scheduler does not check ReadWriteOnce, so it may send a second pod where the volume cannot follow. */
static void check_sharing(struct storage_check *check, const struct claim *claim, const struct volume *volume)
{
    const struct workload *workload = check->change.desired;
    bool once = claim->access.once && !claim->access.many && !claim->access.once_pod;
    if (!once || (volume && (volume->access.many || terms_name_hosts(volume->node_affinity))))
        return;
    if (check->has_old_pods && workload_surge(workload) > 0 && workload_unavailable(workload) == 0)
        add_factor(check, REMARK(SURGE_SHARES_DISK, .name = claim->object.name));
    else if (workload->replicas > 1 && claim_attaches_once(check->evidence, claim))
        add_factor(check, REMARK(REPLICAS_SHARE_DISK, .name = claim->object.name));
}

static void check_volumes(struct storage_check *check)
{
    const struct workload *workload = check->change.desired;
    FOR_EACH (name, check->spec->claims) {
        const struct claim *claim = require(check, KIND_CLAIM, *name);
        if (claim)
            check_sharing(check, claim, check_claim(check, claim));
    }
    FOR_EACH (written, check->spec->ephemeral_claims)
        check_class(check, written->name, written->storage_class);
    FOR_EACH (written, workload->claim_templates)
        for (int64_t i = 0; i < min64(workload->replicas, MOST_ORDINALS_READ) && readable(check, KIND_CLAIM);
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

struct unmodelled_factors storage_factors_of(const struct evidence *evidence, struct change change,
                                             const struct rollout_preview *preview, struct arena *arena)
{
    struct storage_check check = {evidence, preview->spec, change, preview->has_old_pods, .arena = arena};
    check_volumes(&check);
    return check.factors;
}
