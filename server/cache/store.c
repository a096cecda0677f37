/*
 * Three locks. `writer` lets one thread at a time change the view, and lets it look at the view without
 * stopping readers. `view` is taken inside it, only for a real change. The intern table's lock is never held
 * while waiting for either, and no reader takes it.
 */
#include "server/cache/store.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "policy/cluster/ownership.h"
#include "server/base/clock.h"
#include "server/cache/indexes.h"
#include "server/cache/intern_table.h"
#include "server/codec/decode.h"

struct store {
    pthread_mutex_t writer;
    pthread_rwlock_t view;
    struct cluster cluster;
    struct slab node_states;
    struct event_ring events;
    kind_set listing; /* between store_mark and store_sweep; `writer` guards it */
    struct intern_table interned;
    _Atomic uint64_t changes[KIND_COUNT];
};

struct store *store_new(void)
{
    struct store *store = malloc(sizeof *store);
    if (store)
        *store = (struct store){PTHREAD_MUTEX_INITIALIZER, PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                .interned = EMPTY_INTERN_TABLE};
    return store;
}

bool store_open_event_ring(struct store *store, size_t capacity)
{
    struct workload_event *ring = calloc(capacity, sizeof *ring);
    store->events = (struct event_ring){ring, .capacity = ring ? capacity : 0};
    return ring != NULL;
}

const struct event_ring *store_event_ring(const struct store *store)
{
    return &store->events;
}

/* Gives an event that holds references of its own, or an empty one. */
static struct workload_event make_event(struct store *store, const struct object *before,
                                        const struct object *after)
{
    struct workload_event seen = {tracked_workload(before), .after = tracked_workload(after)};
    if (!store->events.ring || (!seen.before && !seen.after))
        return (struct workload_event){0};
    seen.time_ms = clock_now_ms();
    seen.listed = store->listing & KIND_BIT((after ? after : before)->kind);
    intern_retain(&store->interned, (const struct object *)seen.before);
    intern_retain(&store->interned, (const struct object *)seen.after);
    return seen;
}

/* Under the view's write lock. `seen` becomes the event that made room. */
static void swap_into_event_ring(struct event_ring *events, struct workload_event *seen)
{
    if (!seen->before && !seen->after)
        return;
    struct workload_event *place = event_ring_at(events, events->total++), oldest = *place;
    *place = *seen;
    *seen = oldest;
}

static void release_event(struct store *store, const struct workload_event *seen)
{
    intern_release(&store->interned, (const struct object *)seen->before);
    intern_release(&store->interned, (const struct object *)seen->after);
}

enum store_result store_put(struct store *store, enum kind kind, const struct json *document,
                            struct arena *scratch, struct error *error)
{
    const struct object *object;
    enum store_result result = intern_decode(&store->interned, kind, document, scratch, &object, error);
    if (result != STORE_OK)
        return result;
    pthread_mutex_lock(&store->writer);
    const struct object *old = cluster_find(&store->cluster, kind, object->ns, object->name);
    bool stored = old == object;
    if (!stored) {
        struct workload_event seen = make_event(store, old, object);
        pthread_rwlock_wrlock(&store->view);
        stored = indexes_put(&store->cluster, &store->node_states, object, old);
        if (stored)
            swap_into_event_ring(&store->events, &seen);
        store->changes[kind]++;
        pthread_rwlock_unlock(&store->view);
        release_event(store, &seen);
    }
    if (stored)
        intern_note(object)->stale = false;
    pthread_mutex_unlock(&store->writer);
    intern_release(&store->interned, stored ? old : object);
    if (stored)
        return STORE_OK;
    error_set(error, "out of memory while storing a %s", KINDS[kind].name);
    return STORE_NO_MEMORY;
}

static void remove_object(struct store *store, const struct object *object)
{
    struct workload_event seen = make_event(store, object, NULL);
    pthread_rwlock_wrlock(&store->view);
    indexes_remove(&store->cluster, &store->node_states, object);
    deletion_record(&store->cluster, object, clock_now_ms());
    marks_note_deletion(&store->cluster.marks, object, clock_now_ms());
    swap_into_event_ring(&store->events, &seen);
    store->changes[object->kind]++;
    pthread_rwlock_unlock(&store->view);
    release_event(store, &seen);
    intern_release(&store->interned, object);
}

void store_delete(struct store *store, enum kind kind, const struct json *document)
{
    struct object named = decode_name(kind, document, STORE_DEFAULT_NS);
    pthread_mutex_lock(&store->writer);
    const struct object *object = cluster_find(&store->cluster, kind, named.ns, named.name);
    if (object)
        remove_object(store, object);
    pthread_mutex_unlock(&store->writer);
}

void store_mark(struct store *store, enum kind kind)
{
    pthread_mutex_lock(&store->writer);
    store->listing |= KIND_BIT(kind);
    FOR_EACH_ENTRY (in_ns, &store->cluster.namespaces)
        FOR_EACH_ENTRY (entry, &((const struct namespace_index *)in_ns->value)->objects[kind])
            intern_note(entry->value)->stale = true;
    pthread_mutex_unlock(&store->writer);
}

/*
 * A removal from a table can move a later entry into the hole, but never to before it. So both loops look at
 * the same place again after a removal, and need no list of their own.
 */
static void sweep_namespace(struct store *store, const struct table_entry *place, enum kind kind)
{
    const struct namespace_index *in_ns = place->value;
    const struct table *objects = &in_ns->objects[kind];
    for (size_t at = 0; place->value == in_ns && at < objects->capacity;) {
        const struct object *object = objects->entries[at].value;
        if (object && intern_note(object)->stale)
            remove_object(store, object); /* the namespace goes with its last object */
        else
            at++;
    }
}

void store_sweep(struct store *store, enum kind kind)
{
    const struct table *namespaces = &store->cluster.namespaces;
    pthread_mutex_lock(&store->writer);
    for (size_t at = 0; at < namespaces->capacity;) {
        size_t before = namespaces->count;
        if (namespaces->entries[at].key)
            sweep_namespace(store, &namespaces->entries[at], kind);
        at += namespaces->count == before;
    }
    store->listing &= ~KIND_BIT(kind);
    pthread_mutex_unlock(&store->writer);
}

void store_free(struct store *store)
{
    if (!store)
        return;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        store_mark(store, kind);
        store_sweep(store, kind);
    }
    for (size_t i = 0; i < store->events.capacity; i++)
        release_event(store, &store->events.ring[i]);
    free(store->events.ring);
    indexes_free(&store->cluster);
    slab_free(&store->node_states);
    intern_table_free(&store->interned);
    pthread_rwlock_destroy(&store->view);
    pthread_mutex_destroy(&store->writer);
    free(store);
}

uint64_t store_changes(struct store *store, kind_set kinds)
{
    uint64_t changes = 0;
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        changes += kinds & KIND_BIT(kind) ? store->changes[kind] : 0;
    return changes;
}

const struct cluster *store_read(struct store *store)
{
    pthread_rwlock_rdlock(&store->view);
    return &store->cluster;
}

void store_release(struct store *store)
{
    pthread_rwlock_unlock(&store->view);
}
