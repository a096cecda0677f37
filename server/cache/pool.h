/*
 * Decoded objects, with equal parts stored once.
 *
 * Every text, array and struct is an immutable, reference-counted blob that is found by its bytes. Equal
 * objects therefore have one address, and the replicas of a workload share nearly everything.
 * Any thread may call these functions; the pool takes no lock but its own.
 */
#pragma once

#include <pthread.h>

#include "server/cache/pool_cells.h"
#include "server/cache/store.h"

struct pool {
    pthread_mutex_t lock;
    struct blob **buckets;
    size_t count, capacity;
    struct cells cells;
};
#define EMPTY_POOL ((struct pool){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Every object must have been released. If one was not, its memory stays, and a leak checker sees it. */
void pool_free(struct pool *pool);

/* On STORE_OK the caller holds one reference to `*object`. Otherwise the pool is as it was. */
enum store_result pool_decode(struct pool *pool, enum kind kind, const struct json *document,
                              struct arena *scratch, const struct object **object,
                              struct error *error) MUST_USE;
/* Both accept NULL. */
void pool_retain(struct pool *pool, const struct object *object);
void pool_release(struct pool *pool, const struct object *object);

/* Room beside an object or a pod form. The pool only zeroes it; the store's writer lock guards it. */
struct pool_note {
    uint32_t position : 31; /* in the one vector that lists it, so that removal needs no search */
    uint32_t stale : 1;
};
struct pool_note *pool_note(const void *kept);
