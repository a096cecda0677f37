#include "server/cache/cache_fill.h"

#include "server/base/clock.h"
#include "server/base/log.h"

void filler_init(struct filler *filler, struct cache *cache, enum kind kind)
{
    *filler = (struct filler){
        .cache = cache,
        .kind = kind,
        .collection = {.kube = cache->kube, .kind = &KINDS[kind], .take = filler_take, .context = filler}};
}

/*
 * A node that is left out could cause a wrong refusal anywhere, so its whole kind stops counting as read.
 * An object in a namespace is only left out, or any tenant could switch Berth off.
 */
static void leave_out(struct filler *filler, const struct json *object, const struct error *cause)
{
    log_write(LOG_WARNING, "leaving out an object that cannot be read: %s", cause->text);
    if (!KINDS[filler->kind].namespaced) {
        filler->incomplete = true;
        cache_note_unreadable(filler->cache, filler->kind, cause);
    }
    store_delete(filler->cache->store, filler->kind, object);
}

bool filler_take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                 struct error *error)
{
    struct filler *filler = context;
    if (filler->progress)
        progress_count(filler->progress);
    if (type == EVENT_DELETE)
        store_delete(filler->cache->store, filler->kind, object);
    if (type != EVENT_PUT)
        return true;
    enum store_result result = store_put(filler->cache->store, filler->kind, object, scratch, error);
    if (result == STORE_MALFORMED)
        leave_out(filler, object, error);
    return result != STORE_NO_MEMORY;
}

enum listing filler_list(struct filler *filler, struct error *error)
{
    int64_t started_ms = clock_monotonic_ms();
    filler->incomplete = false;
    store_mark(filler->cache->store, filler->kind);
    enum listing listing = list_kind(&filler->collection, error);
    if (listing != LISTED)
        return listing;
    store_sweep(filler->cache->store, filler->kind);
    cache_note_live(filler->cache, filler->kind, clock_monotonic_ms() + FIRST_WATCH_MS + OVERDUE_MS);
    if (!filler->incomplete)
        cache_note_current(filler->cache, filler->kind, started_ms);
    return LISTED;
}

static void empty(struct filler *filler)
{
    store_mark(filler->cache->store, filler->kind);
    store_sweep(filler->cache->store, filler->kind);
}

void filler_set_absent(struct filler *filler)
{
    empty(filler);
    cache_note_current(filler->cache, filler->kind, clock_monotonic_ms());
}

void filler_set_unreadable(struct filler *filler, const struct error *cause)
{
    cache_note_unreadable(filler->cache, filler->kind, cause);
    empty(filler);
}

static bool list_once(struct cache *cache, enum kind kind, struct progress *progress, struct error *error)
{
    struct filler filler;
    filler_init(&filler, cache, kind);
    filler.progress = progress;
    enum listing listing;
    int attempts = 0;
    do
        listing = filler_list(&filler, error);
    while (listing_starts_again(listing, &filler.collection, &attempts));
    if (listing == LISTING_ABSENT)
        filler_set_absent(&filler);
    if (listing != LISTING_UNREADABLE || kind_is_essential(kind))
        return listing == LISTED || listing == LISTING_ABSENT;
    progress_clear(progress);
    log_write(missing_right_level(kind), "%s", error->text);
    filler_set_unreadable(&filler, error);
    return true;
}

struct cache *cache_list(struct kube *kube, struct error *error)
{
    struct cache *cache = cache_new(kube, error);
    CLEANUP(progress_clear) struct progress progress = progress_start();
    for (enum kind kind = 0; cache && kind < KIND_COUNT; kind++) {
        if (!list_once(cache, kind, &progress, error)) {
            cache_free(cache);
            return NULL;
        }
    }
    return cache;
}
