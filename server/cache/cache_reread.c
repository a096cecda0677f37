/* Reads a namespace and its limits anew, since they may have changed a moment before a review. */
#include "policy/base/hash.h"
#include "server/base/clock.h"
#include "server/cache/cache_state.h"
#include "server/cache/gather.h"

struct rereading {
    struct arena *arena;
    const char *ns;
    kind_set kinds;
    object_list earlier;
    const struct cluster *cluster;
    object_vector objects;
};

static bool was_listed(const struct rereading *rereading, enum kind kind, const char *name)
{
    FOR_EACH (object, rereading->objects)
        if ((*object)->kind == kind && text_equal((*object)->name, name))
            return true;
    return false;
}

static void add_deleted_as_empty(struct rereading *rereading)
{
    struct arena *arena = rereading->arena;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!(rereading->kinds & LIMIT_KINDS & KIND_BIT(kind)))
            continue;
        FOR_EACH_ENTRY (entry, cluster_objects(rereading->cluster, kind, rereading->ns)) {
            if (was_listed(rereading, kind, entry->key))
                continue;
            struct object *blank = kind == KIND_QUOTA ? &NEW(arena, struct quota)->object
                                                      : &NEW(arena, struct limit_range)->object;
            *blank = (struct object){kind, arena_copy(arena, rereading->ns), arena_copy(arena, entry->key)};
            APPEND(arena, rereading->objects, blank);
        }
    }
}

static void finish_overlay(void *context)
{
    struct rereading *rereading = context;
    add_deleted_as_empty(rereading);
    FOR_EACH (object, rereading->earlier)
        APPEND(rereading->arena, rereading->objects, *object);
}

bool cache_reread(struct cache *cache, const char *ns, kind_set kinds, int64_t timeout_ms,
                  struct arena *arena, object_list *overlay, struct error *error)
{
    struct rereading rereading = {arena, ns, kinds, .earlier = *overlay};
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    /* A list of one needs no permission beyond those of the cache. */
    CLEANUP(buffer_free) struct buffer by_name = {0};
    buffer_printf(&by_name, "metadata.name=%s", ns);
    if (by_name.failed)
        return error_set(error, "out of memory");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!(kinds & KIND_BIT(kind)) || cache_is_unreadable(cache, kind))
            continue;
        struct collection collection = {.kube = cache->kube,
                                        .ns = ns,
                                        .fields = kind == KIND_NAMESPACE ? buffer_text(&by_name) : NULL,
                                        .timeout_ms = max64(deadline_ms - clock_monotonic_ms(), 1)};
        if (!gather_objects(&collection, kind, arena, &rereading.objects, error))
            return false;
    }
    rereading.cluster = store_read(cache->store);
    bool ok = arena_attempt(arena, finish_overlay, &rereading);
    store_release(cache->store);
    if (ok)
        BORROW(*overlay, rereading.objects);
    return ok || error_set(error, "out of memory");
}

static const char *limit_version(const struct object *object)
{
    return object->kind == KIND_QUOTA ? ((const struct quota *)object)->metadata.version
                                      : ((const struct limit_range *)object)->metadata.version;
}

static uint64_t limit_digest(const struct object *object)
{
    return hash_text(hash_text(object->kind, object->name), limit_version(object));
}

uint64_t cached_limits_digest(const struct cluster *cluster, const char *ns)
{
    uint64_t digest = 0;
    FOR_EACH_ENTRY (entry, cluster_objects(cluster, KIND_QUOTA, ns))
        digest += limit_digest(entry->value);
    FOR_EACH_ENTRY (entry, cluster_objects(cluster, KIND_LIMIT_RANGE, ns))
        digest += limit_digest(entry->value);
    return digest;
}

bool reread_limits_differ(object_list overlay, uint64_t cached_digest)
{
    uint64_t digest = 0;
    FOR_EACH (object, overlay) {
        if (!(LIMIT_KINDS & KIND_BIT((*object)->kind)))
            continue;
        if (!limit_version(*object))
            return true; /* such as one that has been deleted */
        digest += limit_digest(*object);
    }
    return digest != cached_digest;
}
