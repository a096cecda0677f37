/*
 * The inside of a cache, for the files that fill it.
 *
 * `lock` guards the members below it. It is taken after the store's lock, never before. A writer
 * changes the store first and then says that a kind is current, and it says that a kind is unreadable before
 * it empties it, so that no reader trusts more than it sees.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "server/cache/cache.h"

enum sync_state { SYNC_PENDING, SYNC_DONE, SYNC_UNREADABLE, SYNC_UNWATCHED };

struct kind_state {
    enum sync_state sync;
    int64_t contact_ms;      /* on the monotonic clock: the store was current then */
    int64_t live_until_ms;   /* on that clock: when its watch is overdue; 0 once it has broken */
    struct error last_error; /* the latest failure, or empty */
};

struct cache {
    struct store *store;
    struct kube *kube; /* NULL for a saved snapshot */
    struct watchers *watchers;
    bool dated; /* it is a saved snapshot that records when it was taken */
    int64_t taken_ms;
    kind_set recorded;
    int64_t newest_ms; /* the latest timestamp in a snapshot, from which ages count if it records no time */
    struct buffer saved_expected_nodes;
    atomic_bool filled;
    _Atomic int64_t live_limit_ms;

    pthread_mutex_t lock;
    struct kubernetes_version version;
    const char *missing_gate_right;
    struct nodes_record expected_nodes;
    struct kind_state kinds[KIND_COUNT];
};

struct cache *cache_new(struct kube *kube, struct error *error);

bool cache_is_unreadable(struct cache *cache, enum kind kind);

void cache_note_current(struct cache *cache, enum kind kind, int64_t contact_ms);
/* Call it before the kind is first noted as current, or a full cache would seem to have a broken watch. */
void cache_note_live(struct cache *cache, enum kind kind, int64_t until_ms);
/* An unknown version leaves the last known one. */
void cache_note_version(struct cache *cache, struct kubernetes_version version);
void cache_note_unreadable(struct cache *cache, enum kind kind, const struct error *cause);
void cache_note_error(struct cache *cache, enum kind kind, const struct error *cause);

/* Ends the threads. Accepts NULL. */
void watchers_stop(struct watchers *watchers);
