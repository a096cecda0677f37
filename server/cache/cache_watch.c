/*
 * Keeps a cache current, with a thread for each kind.
 *
 * An open watch without events looks the same as one that hangs. So watches are short, and the kind
 * counts as current whenever the server ends one on time. An event shows that too, except in the first
 * watch after a gap, whose events may be old. A kind is live from a list or such an end until its next
 * watch breaks or is overdue.
 */
#include <signal.h>
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/cache/reflector.h"
#include "server/kube/backoff.h"

#define LONGEST_WATCH_MS (30 * SECOND_MS)
/* Free capacity changes with nodes and pods, so a hang of their watches must show soonest. */
#define LONGEST_ESSENTIAL_WATCH_MS (5 * SECOND_MS)
#define LONGEST_PAUSE_MS (10 * SECOND_MS)
#define EARLY_END_TOLERANCE_MS 100
/* An API server that has just started refuses a few requests, until it has loaded its roles. */
enum { REFUSALS_TO_BELIEVE = 5, WATCHES_PER_LIMIT = 4 };

static const struct metric RESTARTS = {.name = "berth_watch_restarts_total",
                                       .help = "Watches that broke, not counting those that ended on time.",
                                       .type = METRIC_COUNTER,
                                       .labels = {"kind"}};
static const struct metric LISTS = {.name = "berth_cache_lists_total",
                                    .help = "Complete lists, which fill the cache or replace what it holds.",
                                    .type = METRIC_COUNTER,
                                    .labels = {"kind"}};

struct watcher {
    struct reflector reflector;
    pthread_t thread;
    unsigned failures, refusals; /* in a row */
    bool listed;                 /* the store holds what a list gave */
    bool watching, caught_up;
    bool reported; /* its last error is in the log */
};

struct watchers {
    struct cancel cancel;
    size_t started;
    struct watcher of[KIND_COUNT];
};

static int64_t period_ms(const struct watcher *watcher)
{
    int64_t share_ms = watcher->reflector.cache->live_limit_ms / WATCHES_PER_LIMIT;
    return max64(SECOND_MS, min64(share_ms, LONGEST_WATCH_MS));
}

static int64_t watch_ms(const struct watcher *watcher)
{
    if (!watcher->caught_up)
        return FIRST_WATCH_MS;
    return min64(period_ms(watcher),
                 kind_is_essential(watcher->reflector.kind) ? LONGEST_ESSENTIAL_WATCH_MS : INT64_MAX);
}

static void note_live_for(struct watcher *watcher, int64_t duration_ms)
{
    cache_note_live(watcher->reflector.cache, watcher->reflector.kind,
                    clock_monotonic_ms() + duration_ms + OVERDUE_MS);
}

static void note_contact(struct watcher *watcher)
{
    if (!watcher->reflector.incomplete)
        cache_note_current(watcher->reflector.cache, watcher->reflector.kind, clock_monotonic_ms());
}

static bool take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                 struct error *error)
{
    struct watcher *watcher = context;
    if (!reflector_take(&watcher->reflector, type, object, scratch, error))
        return false;
    if (watcher->watching && watcher->caught_up)
        note_contact(watcher);
    return true;
}

static void note_success(struct watcher *watcher)
{
    if (watcher->reported)
        log_write(LOG_INFO, "%s are current again", KINDS[watcher->reflector.kind].plural);
    watcher->reported = false;
    watcher->failures = 0;
}

/* Returns the pause. An expired version is routine, so the first one goes unreported. */
static int64_t note_failure(struct watcher *watcher, const struct error *error, int64_t ceiling_ms)
{
    const struct collection *collection = &watcher->reflector.collection;
    if (cancel_wait(collection->cancel, 0))
        return 0;
    bool routine = collection->status == KUBE_GONE && watcher->failures == 0;
    log_write(routine || watcher->reported ? LOG_DEBUG : LOG_WARNING, "%s", error->text);
    watcher->reported = watcher->reported || !routine;
    cache_note_error(watcher->reflector.cache, watcher->reflector.kind, error);
    return backoff_ms(watcher->failures++, min64(period_ms(watcher), ceiling_ms), collection->retry_after_ms);
}

/* Each step returns the pause that should follow it. */
static int64_t list_step(struct watcher *watcher)
{
    struct reflector *reflector = &watcher->reflector;
    struct error error;
    enum list_result listing = reflector_list(reflector, &error);
    bool refused = listing == LISTING_ABSENT || listing == LISTING_UNREADABLE;
    watcher->refusals = refused ? watcher->refusals + 1 : 0;
    watcher->caught_up = false;
    if (listing == LISTED) {
        metric_record(&LISTS, LABELS(KINDS[reflector->kind].name), 1);
        watcher->listed = true;
        return 0;
    }
    if (listing == LISTING_FAILED || (watcher->listed && watcher->refusals < REFUSALS_TO_BELIEVE))
        return note_failure(watcher, &error, LONGEST_PAUSE_MS);
    watcher->listed = false;
    if (listing == LISTING_ABSENT) {
        note_live_for(watcher, period_ms(watcher));
        reflector_set_absent(reflector);
        note_success(watcher);
        return period_ms(watcher);
    }
    reflector_set_unreadable(reflector, &error);
    return note_failure(watcher, &error, LONGEST_WATCH_MS);
}

static int64_t watch_step(struct watcher *watcher)
{
    struct reflector *reflector = &watcher->reflector;
    int64_t seconds = watch_ms(watcher) / SECOND_MS;
    int64_t started_ms = clock_monotonic_ms();
    struct error error;
    watcher->watching = true;
    bool ended = kube_watch(&reflector->collection, seconds, &error);
    watcher->watching = false;
    bool on_time = ended && clock_monotonic_ms() - started_ms >= seconds * SECOND_MS - EARLY_END_TOLERANCE_MS;
    if (on_time && reflector->incomplete && watcher->caught_up)
        reflector->collection.version[0] = '\0'; /* only a list can show that the bad object is gone */
    watcher->caught_up = on_time;
    if (on_time) {
        note_live_for(watcher, watch_ms(watcher));
        note_contact(watcher);
        note_success(watcher);
        reflector_read_version(reflector);
        return 0;
    }
    if (ended)
        error_set(&error, "the server ended the watch of %s early", KINDS[reflector->kind].plural);
    metric_record(&RESTARTS, LABELS(KINDS[reflector->kind].name), 1);
    return note_failure(watcher, &error,
                        *reflector->collection.version ? LONGEST_PAUSE_MS : LONGEST_WATCH_MS);
}

static void *follow(void *context)
{
    struct watcher *watcher = context;
    const struct collection *collection = &watcher->reflector.collection;
    for (int64_t pause_ms = 0; !cancel_wait(collection->cancel, pause_ms);)
        pause_ms = *collection->version ? watch_step(watcher) : list_step(watcher);
    return NULL;
}

static bool start_watchers(struct cache *cache, struct error *error)
{
    struct watchers *watchers = cache->watchers = calloc(1, sizeof *watchers);
    if (!watchers)
        return error_set(error, "out of memory");
    if (!cancel_open(&watchers->cancel, error))
        return false;
    sigset_t all, before; /* signals belong to the main thread */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int failure = 0;
    for (enum kind kind = 0; kind < KIND_COUNT && !failure; kind++) {
        if (KINDS[kind].unwatched)
            continue;
        struct watcher *watcher = &watchers->of[watchers->started];
        reflector_init(&watcher->reflector, cache, kind);
        watcher->reflector.collection.cancel = &watchers->cancel;
        watcher->reflector.collection.take = take;
        watcher->reflector.collection.context = watcher;
        metric_record(&RESTARTS, LABELS(KINDS[kind].name), 0);
        failure = pthread_create(&watcher->thread, NULL, follow, watcher);
        watchers->started += !failure;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !failure || error_set(error, "cannot start a thread: %s", strerror(failure));
}

enum { EVENT_RING_CAPACITY = 8192 };

struct cache *cache_watch(struct kube *kube, struct age_limits limits, struct error *error)
{
    struct cache *cache = cache_new(kube, error);
    if (!cache)
        return NULL;
    cache->live_limit_ms = limits.live_ms;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (KINDS[kind].unwatched)
            cache->kinds[kind].sync = SYNC_UNWATCHED;
    if (!store_open_event_ring(cache->store, EVENT_RING_CAPACITY))
        error_set(error, "out of memory");
    else if (start_watchers(cache, error))
        return cache;
    cache_free(cache);
    return NULL;
}

void watchers_stop(struct watchers *watchers)
{
    if (!watchers)
        return;
    cancel_fire(&watchers->cancel);
    for (size_t i = 0; i < watchers->started; i++)
        pthread_join(watchers->of[i].thread, NULL);
    cancel_close(&watchers->cancel);
    free(watchers);
}
