/*
 * Decoded objects, with equal parts stored once.
 *
 * Every text, array and struct is an immutable, reference-counted value that is found by its bytes. Equal
 * objects therefore have one address, and the replicas of a workload share nearly everything.
 * Any thread may call these functions; the intern table takes no lock but its own.
 */
#pragma once

#include <pthread.h>

#include "server/cache/slab.h"
#include "server/cache/store.h"

struct intern_table {
    pthread_mutex_t lock;
    struct interned **buckets;
    size_t count, capacity;
    /* The second is for what a Node brought. A refusal reads all nodes, which is faster if they lie together.
     */
    struct slab slabs[2];
};
#define EMPTY_INTERN_TABLE ((struct intern_table){.lock = PTHREAD_MUTEX_INITIALIZER})

/* Every object must have been released. If one was not, its memory stays, and a leak checker sees it. */
void intern_table_free(struct intern_table *table);

/* On STORE_OK the caller holds one reference to `*object`. Otherwise the intern table is as it was. */
enum store_result intern_decode(struct intern_table *table, enum kind kind, const struct json *document,
                                struct arena *scratch, const struct object **object,
                                struct error *error) MUST_USE;
/* Both accept NULL. */
void intern_retain(struct intern_table *table, const struct object *object);
void intern_release(struct intern_table *table, const struct object *object);

/*
 * Spare bits beside an object or a pod class. They start as zero, and the store's writer lock guards
 * them.
 */
struct intern_note {
    uint32_t position : 31; /* in the one vector that lists it, so that removal needs no search */
    uint32_t stale : 1;
};
struct intern_note *intern_note(const void *kept);
