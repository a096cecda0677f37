/*
 * The cached cluster: compact objects and their indexes, kept current one event at a time.
 *
 * Any thread may write. A reader holds the view between store_read and store_release, and keeps no pointer
 * into it afterwards. Writers go first, so a reader must not wait for I/O or call store_read twice.
 */
#pragma once

#include "policy/cluster/cluster.h"
#include "policy/outcome/event_ring.h"
#include "server/document/json.h"

struct store;

/* For an object of a namespaced kind that names none. */
#define STORE_DEFAULT_NS "default"

/* NULL when memory runs out. */
struct store *store_new(void);
void store_free(struct store *store);

enum store_result { STORE_OK, STORE_MALFORMED, STORE_NO_MEMORY };

/* Adds or replaces an object, using `scratch` while it decodes. On failure the store is as it was. */
enum store_result store_put(struct store *store, enum kind kind, const struct json *document,
                            struct arena *scratch, struct error *error) MUST_USE;
void store_delete(struct store *store, enum kind kind, const struct json *document);

/* A relist happens in place: store_sweep deletes the objects of a kind that were not put since store_mark. */
void store_mark(struct store *store, enum kind kind);
void store_sweep(struct store *store, enum kind kind);

/* Grows whenever the view's objects of these kinds change. It takes no lock. */
uint64_t store_changes(struct store *store, kind_set kinds);

const struct cluster *store_read(struct store *store);
void store_release(struct store *store);

/* Keeps this many changes to workloads from now on. Call it once, before any other thread has the store. */
bool store_open_event_ring(struct store *store, size_t capacity) MUST_USE;
/* It is part of the view. */
const struct event_ring *store_event_ring(const struct store *store);
