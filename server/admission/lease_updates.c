#include "server/admission/lease_updates.h"

#include "policy/stagger/join.h"
#include "server/admission/order_lease.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/records/queue_lease.h"
#include "server/records/releases_record.h"

enum { EXCHANGE_MS = 1500, EXCHANGE_BYTES = 32 << 20 };

struct lease_batch {
    const struct lease_updates *updates;
    struct lease_update *first;
    struct arena arena;
    struct queue_lease stored;
    struct releases_lease admitted;
    int64_t deadline_ms;
    bool writes;
};

void lease_updates_settle(const struct lease_updates *updates, struct queue *queue, int64_t now_ms)
{
    struct store *store = cache_store(updates->cache);
    queue_settle(queue, store_read(store), now_ms);
    store_release(store);
}

static void answer_all(void *context)
{
    struct lease_batch *batch = context;
    struct queue *queue = &batch->stored.record.queue;
    int64_t now_ms = clock_now_ms();
    lease_updates_settle(batch->updates, queue, now_ms);
    for (struct lease_update *update = batch->first; update; update = update->next_taken) {
        update->answered_ms = now_ms;
        __typeof__(queue_ask) *ask = update->joins ? queue_join : queue_ask;
        if (update->only_asks) {
            struct arena_mark mark = arena_mark(&batch->arena);
            struct queue copy = queue_copy(queue, &batch->arena);
            update->turn = ask(&copy, update->group, update->rollout, now_ms, &batch->arena);
            arena_rewind(&batch->arena, mark);
        } else {
            update->turn = ask(queue, update->group, update->rollout, now_ms, &batch->arena);
            batch->writes = true;
        }
    }
}

static void put_releases(void *context)
{
    struct lease_batch *batch = context;
    for (const struct lease_update *update = batch->first; update; update = update->next_taken)
        admitted_releases_put(&batch->admitted.releases, update->release->release, clock_now_ms(),
                              &batch->arena);
}

static bool update_releases(struct lease_batch *batch, struct lease_call *call, struct error *error)
{
    if (!releases_lease_get(call, batch->first->release->ns, &batch->admitted, error))
        return false;
    if (!arena_attempt(&batch->arena, put_releases, batch))
        return error_set(error, "out of memory");
    call->timeout_ms = batch->deadline_ms - clock_monotonic_ms();
    return releases_lease_put(call, &batch->admitted, error);
}

static bool try_once(struct lease_batch *batch, struct lease_call *call, struct error *error)
{
    arena_reset(&batch->arena);
    call->timeout_ms = batch->deadline_ms - clock_monotonic_ms();
    if (batch->first->release)
        return update_releases(batch, call, error);
    if (batch->first->order)
        return order_lease_exchange(call, batch->first, batch->deadline_ms, error);
    if (!queue_lease_get(call, batch->first->group, &batch->stored, error))
        return false;
    if (batch->stored.state == RECORD_NEWER)
        return error_set(error, "its queue was written by a newer Berth");
    if (batch->arena.starved || !arena_attempt(&batch->arena, answer_all, batch))
        return error_set(error, "out of memory");
    call->timeout_ms = batch->deadline_ms - clock_monotonic_ms();
    if (batch->writes && !queue_lease_put(call, &batch->stored, error))
        return false;
    if (batch->writes && batch->stored.state == RECORD_DAMAGED)
        log_write(LOG_WARNING, "the queue on Lease %s was damaged, and starts afresh",
                  batch->stored.lease.name);
    return true;
}

static void carry_out(const struct lease_updates *updates, struct lease_update *first)
{
    struct lease_batch batch = {.updates = updates,
                                .first = first,
                                .arena = {.limit = EXCHANGE_BYTES},
                                .deadline_ms = clock_monotonic_ms() + EXCHANGE_MS};
    for (const struct lease_update *update = first; update; update = update->next_taken)
        batch.deadline_ms = min64(batch.deadline_ms, update->deadline_ms);
    struct lease_call call = {.kube = updates->kube, .ns = updates->ns, .arena = &batch.arena};
    struct error error;
    bool done = try_once(&batch, &call, &error);
    while (!done && call.status == KUBE_CONFLICT && clock_monotonic_ms() < batch.deadline_ms)
        done = try_once(&batch, &call, &error);
    arena_free(&batch.arena);
    if (done)
        return;
    if (first->release)
        log_write(LOG_WARNING, "cannot note an admitted release in namespace %s: %s", first->release->ns,
                  error.text);
    else if (first->order)
        log_write(LOG_WARNING, "cannot keep the order of writes in namespace %s: %s", first->order->ns,
                  error.text);
    else
        log_write(LOG_WARNING, "cannot claim a turn in stagger group %s: %s", first->group->name, error.text);
    for (struct lease_update *update = first; update; update = update->next_taken) {
        update->failed = true;
        update->error = error;
    }
}

static bool same_lease(const struct lease_update *a, const struct lease_update *b)
{
    if (a->release || b->release)
        return a->release && b->release && text_equal(a->release->ns, b->release->ns);
    if (a->order || b->order)
        return a->order && b->order && text_equal(a->order->ns, b->order->ns);
    return text_equal(a->group->name, b->group->name);
}

static bool is_first_for_its_lease(const struct lease_updates *updates, const struct lease_update *update)
{
    const struct lease_update *other = updates->first;
    while (other != update && !same_lease(other, update))
        other = other->next;
    return other == update;
}

static void take_followers(struct lease_update *first)
{
    struct lease_update *last = first;
    for (struct lease_update *update = first->next; update; update = update->next)
        if (same_lease(update, first))
            last = last->next_taken = update;
}

static void finish(struct lease_updates *updates, struct lease_update *taken)
{
    for (struct lease_update **link = &updates->first; *link && taken;) {
        if (*link == taken) {
            *link = taken->next;
            taken->done = true;
            taken = taken->next_taken;
        } else {
            link = &(*link)->next;
        }
    }
    pthread_cond_broadcast(&updates->exchanged);
}

void lease_updates_make(struct lease_updates *updates, struct lease_update *update)
{
    /* It may have to sit out an exchange that has only just begun. */
    bool late = update->deadline_ms - clock_monotonic_ms() < EXCHANGE_MS;
    if (!updates->kube || late) {
        update->failed = true;
        error_set(&update->error, updates->kube ? "the review has no time left" : "Berth runs on a snapshot");
        return;
    }
    pthread_mutex_lock(&updates->lock);
    struct lease_update **end = &updates->first;
    while (*end)
        end = &(*end)->next;
    *end = update;
    while (!update->done && !is_first_for_its_lease(updates, update))
        pthread_cond_wait(&updates->exchanged, &updates->lock);
    if (!update->done) {
        take_followers(update);
        pthread_mutex_unlock(&updates->lock);
        carry_out(updates, update);
        pthread_mutex_lock(&updates->lock);
        finish(updates, update);
    }
    pthread_mutex_unlock(&updates->lock);
}
