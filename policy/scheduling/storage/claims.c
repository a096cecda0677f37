#include "policy/scheduling/storage/claims.h"

#include <inttypes.h>

enum { WORK_PER_CLAIM = 10 };

/* One that a release brings has no time yet, and will be the newest. */
static int64_t creation_of(const struct storage_class *class)
{
    return class->created_ms ? class->created_ms : INT64_MAX;
}

/* As GetDefaultClass: the newest, then the first by name. */
static const struct storage_class *find_default_class(struct storage_view *view)
{
    const struct storage_class *newest = NULL;
    object_list classes = evidence_objects(view->evidence, KIND_STORAGE_CLASS, "", view->arena);
    FOR_EACH (object, classes) {
        const struct storage_class *class = (const struct storage_class *)*object;
        /* Applying a class again leaves its age as it is. */
        const struct storage_class *stored =
            cluster_find(view->evidence->cluster, KIND_STORAGE_CLASS, "", class->object.name);
        if (stored && stored != class) {
            struct storage_class *applied = NEW(view->arena, struct storage_class);
            *applied = *class;
            applied->created_ms = stored->created_ms;
            class = applied;
        }
        if (class->is_default && (!newest || creation_of(class) > creation_of(newest)))
            newest = class;
    }
    return newest;
}

static void list_volume(struct storage_view *view, const struct volume *volume)
{
    volume_vector *list = volume->claim ? &view->reserved : &view->unclaimed;
    if (volume->available && evidence_find(view->evidence, KIND_VOLUME, "", volume->object.name) == volume)
        APPEND(view->arena, *list, volume);
    *view->work -= 2;
}

static void list_once(struct storage_view *view)
{
    if (view->listed)
        return;
    view->listed = true;
    view->default_class = find_default_class(view);
    FOR_EACH (object, view->evidence->overlay)
        if ((*object)->kind == KIND_VOLUME)
            list_volume(view, (const struct volume *)*object);
    FOR_EACH (volume, view->evidence->cluster->available_volumes)
        list_volume(view, *volume);
}

const char *class_name_of(struct storage_view *view, const struct claim_request *request)
{
    if (request->storage_class)
        return request->storage_class;
    list_once(view);
    return view->default_class ? view->default_class->object.name : "";
}

const volume_vector *unclaimed_volumes(struct storage_view *view)
{
    list_once(view);
    return &view->unclaimed;
}

static bool has_size_and_mode(const struct volume *volume, const struct claim_request *request)
{
    return volume->bytes >= request->bytes && volume->block == request->block &&
           text_equal(volume->attributes_class, request->attributes_class);
}

bool volume_satisfies(const struct volume *volume, const struct claim_request *request,
                      const char *class_name)
{
    struct access_modes has = volume->access, wants = request->access;
    return has_size_and_mode(volume, request) &&
           text_equal(volume->storage_class ? volume->storage_class : "", class_name) &&
           has.once >= wants.once && has.once_pod >= wants.once_pod && has.read_many >= wants.read_many &&
           has.write_many >= wants.write_many;
}

bool volume_is_anothers(const struct volume *volume, const struct claim *claim)
{
    return volume->claim &&
           (volume->released || volume->claim != claim_key(claim->object.ns, claim->object.name) ||
            (volume->claim_uid && claim->uid && volume->claim_uid != claim->uid));
}

/* As in FindMatchingVolume, a volume whose claimRef names the claim comes before all others. */
static const struct volume *reserved_for(struct storage_view *view, const char *ns,
                                         const struct pod_claim *claim)
{
    list_once(view);
    uint64_t key = claim_key(ns, claim->name);
    *view->work -= (int64_t)view->reserved.count / 4;
    FOR_EACH (item, view->reserved) {
        const struct volume *volume = *item;
        if (volume->claim == key && has_size_and_mode(volume, claim->request) &&
            (!volume->claim_uid || (claim->claim && !volume_is_anothers(volume, claim->claim))))
            return volume;
    }
    return NULL;
}

static struct pod_claim look_up(struct storage_view *view, const char *ns, const char *name,
                                const struct claim_template *written)
{
    const struct claim *claim = name ? evidence_find(view->evidence, KIND_CLAIM, ns, name) : NULL;
    struct pod_claim found = {name, claim,
                              claim     ? &claim->request
                              : written ? &written->request
                                        : NULL,
                              .per_pod = written != NULL};
    *view->work -= WORK_PER_CLAIM;
    if (!found.request)
        return found;
    found.class_name = class_name_of(view, found.request);
    if (claim && claim->volume_name)
        found.volume = evidence_find(view->evidence, KIND_VOLUME, "", claim->volume_name);
    else if (name)
        found.volume = reserved_for(view, ns, &found);
    if (!found.volume)
        found.class = evidence_find(view->evidence, KIND_STORAGE_CLASS, "", found.class_name);
    return found;
}

claim_vector claims_of_pod(struct storage_view *view, const char *ns, const struct pod_spec *spec,
                           const char *pod_name)
{
    claim_vector claims = {0};
    FOR_EACH (name, spec->claims)
        if (!text_listed((text_list){spec->claims.items, (size_t)(name - spec->claims.items)}, *name))
            APPEND(view->arena, claims, look_up(view, ns, *name, NULL));
    FOR_EACH (written, spec->ephemeral_claims) {
        const char *name = pod_name ? arena_printf(view->arena, "%s-%s", pod_name, written->name) : NULL;
        APPEND(view->arena, claims, look_up(view, ns, name, written));
    }
    return claims;
}

static void add_ordinal(claim_vector *claims, struct storage_view *view, const struct workload *set,
                        int64_t index)
{
    FOR_EACH (written, set->claim_templates) {
        const char *name = arena_printf(view->arena, "%s-%s-%" PRId64, written->name, set->object.name,
                                        set->first_ordinal + index);
        APPEND(view->arena, *claims, look_up(view, set->object.ns, name, written));
    }
}

claim_vector claims_of_ordinal(struct storage_view *view, const struct workload *set, int64_t index)
{
    claim_vector claims = {0};
    add_ordinal(&claims, view, set, index);
    return claims;
}

claim_vector claims_of_ordinals(struct storage_view *view, const struct workload *set)
{
    claim_vector claims = {0};
    for (int64_t i = 0; set->claim_templates.count > 0 && i < min64(set->replicas, MOST_ORDINALS_READ); i++)
        add_ordinal(&claims, view, set, i);
    return claims;
}
