/* Reads a namespace and its limits anew, since they may have changed a moment before a review. */
#include "server/base/clock.h"
#include "server/cache/cache_state.h"
#include "server/codec/decode.h"
#include "server/kube/collection.h"

struct rereading {
    struct arena *arena;
    const char *ns;
    kind_set kinds;
    enum kind kind;
    object_list earlier;
    const struct json *document;
    const struct cluster *cluster;
    struct error *error;
    VECTOR(const struct object *) objects;
    bool decoded;
};

static void decode(void *context)
{
    struct rereading *rereading = context;
    const struct object *object = decode_object(rereading->arena, rereading->kind, rereading->document,
                                                rereading->ns, rereading->error);
    rereading->decoded = object != NULL;
    if (object)
        APPEND(rereading->arena, rereading->objects, object);
}

static bool take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                 struct error *error)
{
    (void)type, (void)scratch;
    struct rereading *rereading = context;
    rereading->document = json_copy(rereading->arena, object);
    if (!rereading->document || !arena_attempt(rereading->arena, decode, rereading))
        return error_set(error, "out of memory");
    return rereading->decoded;
}

static bool was_listed(const struct rereading *rereading, enum kind kind, const char *name)
{
    FOR_EACH (object, rereading->objects)
        if ((*object)->kind == kind && text_equal((*object)->name, name))
            return true;
    return false;
}

static void blank_the_gone(struct rereading *rereading)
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
            *blank = (struct object){kind, arena_text(arena, rereading->ns, strlen(rereading->ns)),
                                     arena_text(arena, entry->key, strlen(entry->key))};
            APPEND(arena, rereading->objects, blank);
        }
    }
}

static void finish_overlay(void *context)
{
    struct rereading *rereading = context;
    blank_the_gone(rereading);
    FOR_EACH (object, rereading->earlier)
        APPEND(rereading->arena, rereading->objects, *object);
}

bool cache_reread(struct cache *cache, const char *ns, kind_set kinds, int64_t timeout_ms,
                  struct arena *arena, object_list *overlay, struct error *error)
{
    struct rereading rereading = {
        .arena = arena, .ns = ns, .kinds = kinds, .earlier = *overlay, .error = error};
    int64_t deadline_ms = clock_monotonic_ms() + timeout_ms;
    /* A list of one needs no right beyond those of the cache. */
    CLEANUP(buffer_free) struct buffer by_name = {0};
    buffer_printf(&by_name, "metadata.name=%s", ns);
    if (by_name.failed)
        return error_set(error, "out of memory");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!(kinds & KIND_BIT(kind)) || cache_is_unreadable(cache, kind))
            continue;
        rereading.kind = kind;
        struct collection collection = {.kube = cache->kube,
                                        .kind = &KINDS[kind],
                                        .ns = ns,
                                        .fields = kind == KIND_NAMESPACE ? buffer_text(&by_name) : NULL,
                                        .timeout_ms = max64(deadline_ms - clock_monotonic_ms(), 1),
                                        .take = take,
                                        .context = &rereading};
        if (!kube_list(&collection, error))
            return false;
    }
    rereading.cluster = store_read(cache->store);
    bool ok = arena_attempt(arena, finish_overlay, &rereading);
    store_release(cache->store);
    if (ok)
        BORROW(*overlay, rereading.objects);
    return ok || error_set(error, "out of memory");
}
