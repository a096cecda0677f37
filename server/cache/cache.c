#include "server/cache/cache_state.h"

#include <stdlib.h>

#include "server/base/clock.h"
#include "server/cache/listing.h"

struct cache *cache_new(struct kube *kube, struct error *error)
{
    struct cache *cache = calloc(1, sizeof *cache);
    struct store *store = cache ? store_new() : NULL;
    if (!store) {
        free(cache);
        error_set(error, "out of memory");
        return NULL;
    }
    cache->store = store;
    cache->kube = kube;
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void cache_free(struct cache *cache)
{
    if (!cache)
        return;
    watchers_stop(cache->watchers);
    store_free(cache->store);
    buffer_free(&cache->saved_expected_nodes);
    pthread_mutex_destroy(&cache->lock);
    free(cache);
}

/* The first needed kind that has not been read, or KIND_OTHER. One whose error is known goes first. */
static enum kind missing_kind(const struct cache *cache, kind_set needs)
{
    enum kind missing = KIND_OTHER;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const struct kind_state *state = &cache->kinds[kind];
        if (!(needs & KIND_BIT(kind)) || state->sync == SYNC_DONE || state->sync == SYNC_UNWATCHED ||
            (state->sync == SYNC_UNREADABLE && !kind_is_essential(kind)))
            continue;
        if (*state->last_error.text)
            return kind;
        if (missing == KIND_OTHER)
            missing = kind;
    }
    return missing;
}

static void set_sync(struct cache *cache, enum kind kind, enum sync_state sync)
{
    cache->kinds[kind].sync = sync;
    cache->filled = cache->filled || missing_kind(cache, ALL_KINDS) == KIND_OTHER;
}

void cache_note_current(struct cache *cache, enum kind kind, int64_t contact_ms)
{
    pthread_mutex_lock(&cache->lock);
    cache->kinds[kind].contact_ms = contact_ms;
    cache->kinds[kind].last_error.text[0] = '\0';
    set_sync(cache, kind, SYNC_DONE);
    pthread_mutex_unlock(&cache->lock);
}

void cache_note_live(struct cache *cache, enum kind kind, int64_t until_ms)
{
    pthread_mutex_lock(&cache->lock);
    cache->kinds[kind].live_until_ms = until_ms;
    pthread_mutex_unlock(&cache->lock);
}

void cache_note_unreadable(struct cache *cache, enum kind kind, const struct error *cause)
{
    pthread_mutex_lock(&cache->lock);
    cache->kinds[kind].last_error = *cause;
    set_sync(cache, kind, SYNC_UNREADABLE);
    pthread_mutex_unlock(&cache->lock);
}

void cache_note_error(struct cache *cache, enum kind kind, const struct error *cause)
{
    pthread_mutex_lock(&cache->lock);
    cache->kinds[kind].last_error = *cause;
    cache->kinds[kind].live_until_ms = 0;
    pthread_mutex_unlock(&cache->lock);
}

void cache_note_version(struct cache *cache, struct kubernetes_version version)
{
    pthread_mutex_lock(&cache->lock);
    if (version.minor)
        cache->version = version;
    pthread_mutex_unlock(&cache->lock);
}

void cache_note_gate_right(struct cache *cache, const char *missing)
{
    pthread_mutex_lock(&cache->lock);
    cache->missing_gate_right = missing;
    pthread_mutex_unlock(&cache->lock);
}

bool cache_note_expected_nodes(struct cache *cache, const char *text, struct error *error)
{
    struct nodes_record record = {0};
    bool read = nodes_record_read(text, &record, error);
    pthread_mutex_lock(&cache->lock);
    cache->expected_nodes = record;
    pthread_mutex_unlock(&cache->lock);
    return read;
}

const char *cache_saved_expected_nodes(const struct cache *cache)
{
    return cache->saved_expected_nodes.length ? buffer_text(&cache->saved_expected_nodes) : NULL;
}

bool cache_filled(struct cache *cache)
{
    return cache->filled;
}

bool cache_is_unreadable(struct cache *cache, enum kind kind)
{
    pthread_mutex_lock(&cache->lock);
    bool unreadable = cache->kinds[kind].sync == SYNC_UNREADABLE;
    pthread_mutex_unlock(&cache->lock);
    return unreadable;
}

static void add_last_error(struct cache_view *view, const struct kind_state *state)
{
    if (*state->last_error.text)
        error_set(&view->why_unusable, "%s: %s", view->why_unusable.text, state->last_error.text);
}

static void date_live(const struct cache *cache, kind_set needs, int64_t limit_ms, struct cache_view *view)
{
    enum kind oldest = KIND_POD;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (needs & KIND_BIT(kind) && cache->kinds[kind].sync == SYNC_DONE &&
            cache->kinds[kind].contact_ms < cache->kinds[oldest].contact_ms)
            oldest = kind;
    view->dated = true;
    view->age_ms = clock_monotonic_ms() - cache->kinds[oldest].contact_ms;
    view->taken_ms = clock_now_ms() - view->age_ms;
    if (view->age_ms <= limit_ms)
        return;
    error_set(&view->why_unusable, "the evidence is too old: %s were last current %s ago (limit %s)",
              KINDS[oldest].plural, duration_format(view->age_ms).text, duration_format(limit_ms).text);
    add_last_error(view, &cache->kinds[oldest]);
}

static void date_saved(const struct cache *cache, int64_t limit_ms, struct cache_view *view)
{
    int64_t age_ms = clock_now_ms() - cache->taken_ms;
    view->dated = true;
    view->taken_ms = cache->taken_ms;
    view->age_ms = max64(age_ms, 0);
    if (age_ms > limit_ms)
        error_set(&view->why_unusable, "the snapshot is too old: it was taken %s ago (limit %s)",
                  duration_format(age_ms).text, duration_format(limit_ms).text);
    else if (-age_ms > limit_ms)
        error_set(&view->why_unusable, "the snapshot's age is unknown: its time, %s, is in the future",
                  timestamp_format(cache->taken_ms).text);
}

/* Under the cache's lock. Nodes and pods always count. */
static void date_view(const struct cache *cache, kind_set needs, struct cache_view *view)
{
    int64_t now_ms = clock_monotonic_ms();
    view->why_unusable.text[0] = '\0';
    view->evidence.unreadable = view->lapsed = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        needs |= kind_is_essential(kind) ? KIND_BIT(kind) : 0;
        if (cache->kinds[kind].sync == SYNC_UNREADABLE)
            view->evidence.unreadable |= KIND_BIT(kind);
        else if (cache->watchers && !KINDS[kind].unwatched && cache->kinds[kind].live_until_ms < now_ms)
            view->lapsed |= KIND_BIT(kind);
    }
    enum kind missing = missing_kind(cache, needs);
    if (cache->kube && (cache->filled || missing == KIND_OTHER))
        date_live(cache, needs, view->limits.live_ms, view);
    else if (cache->dated)
        date_saved(cache, view->limits.saved_ms, view);
    if (missing != KIND_OTHER) {
        error_set(&view->why_unusable,
                  cache->kinds[missing].sync == SYNC_PENDING ? "the cache is not filled yet: no %s so far"
                                                             : "%s are unreadable",
                  KINDS[missing].plural);
        add_last_error(view, &cache->kinds[missing]);
    }
    view->evidence.unusable = *view->why_unusable.text ? view->why_unusable.text : NULL;
}

void cache_read(struct cache *cache, struct age_limits limits, struct cache_view *view)
{
    *view = (struct cache_view){
        .evidence = {.cluster = store_read(cache->store), .recorded = cache->recorded, .live = cache->kube},
        .cache = cache,
        .limits = limits};
    pthread_mutex_lock(&cache->lock);
    cache->live_limit_ms = limits.live_ms;
    view->evidence.version = cache->version;
    view->evidence.missing_gate_right = cache->missing_gate_right;
    view->expected_nodes.count = cache->expected_nodes.count;
    memcpy(view->expected_nodes.notes, cache->expected_nodes.notes,
           cache->expected_nodes.count * sizeof *cache->expected_nodes.notes);
    view->evidence.node_notes = nodes_record_notes(&view->expected_nodes);
    view->evidence.now_ms = cache->dated       ? cache->taken_ms
                            : cache->newest_ms ? cache->newest_ms
                                               : clock_now_ms();
    date_view(cache, ALL_KINDS, view);
    pthread_mutex_unlock(&cache->lock);
}

void cache_view_narrow(struct cache_view *view, kind_set needs)
{
    pthread_mutex_lock(&view->cache->lock);
    date_view(view->cache, needs, view);
    pthread_mutex_unlock(&view->cache->lock);
}

bool cache_is_live(const struct cache *cache)
{
    return cache->kube != NULL;
}

void cache_release(struct cache *cache)
{
    store_release(cache->store);
}

struct store *cache_store(struct cache *cache)
{
    return cache->store;
}
