#include "server/admission/claims.h"

#include "server/admission/order_lease.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/records/queue_lease.h"

enum { EXCHANGE_MS = 1500, EXCHANGE_BYTES = 32 << 20 };

struct exchange {
    const struct claims *claims;
    struct turn_claim *first;
    struct arena arena;
    struct queue_lease stored;
    int64_t deadline_ms;
    bool writes;
};

void claims_settle(const struct claims *claims, struct queue *queue, int64_t now_ms)
{
    struct store *store = cache_store(claims->cache);
    queue_settle(queue, store_read(store), now_ms);
    store_release(store);
}

static void answer_all(void *context)
{
    struct exchange *exchange = context;
    struct queue *queue = &exchange->stored.record.queue;
    int64_t now_ms = clock_now_ms();
    claims_settle(exchange->claims, queue, now_ms);
    for (struct turn_claim *claim = exchange->first; claim; claim = claim->next_taken) {
        claim->answered_ms = now_ms;
        if (claim->only_asks) {
            struct arena_mark mark = arena_mark(&exchange->arena);
            struct queue copy = queue_copy(queue, &exchange->arena);
            claim->turn = queue_ask(&copy, claim->group, claim->rollout, now_ms, &exchange->arena);
            arena_rewind(&exchange->arena, mark);
        } else {
            claim->turn = queue_ask(queue, claim->group, claim->rollout, now_ms, &exchange->arena);
            exchange->writes = true;
        }
    }
}

static bool try_once(struct exchange *exchange, struct lease_call *call, struct error *error)
{
    arena_reset(&exchange->arena);
    call->timeout_ms = exchange->deadline_ms - clock_monotonic_ms();
    if (exchange->first->order)
        return order_lease_exchange(call, exchange->first, exchange->deadline_ms, error);
    if (!queue_lease_get(call, exchange->first->group, &exchange->stored, error))
        return false;
    if (exchange->stored.state == RECORD_NEWER)
        return error_set(error, "its queue was written by a newer Berth");
    if (exchange->arena.starved || !arena_attempt(&exchange->arena, answer_all, exchange))
        return error_set(error, "out of memory");
    call->timeout_ms = exchange->deadline_ms - clock_monotonic_ms();
    if (exchange->writes && !queue_lease_put(call, &exchange->stored, error))
        return false;
    if (exchange->writes && exchange->stored.state == RECORD_DAMAGED)
        log_write(LOG_WARNING, "the queue on Lease %s was damaged, and starts afresh",
                  exchange->stored.lease.name);
    return true;
}

static void carry_out(const struct claims *claims, struct turn_claim *first)
{
    struct exchange exchange = {.claims = claims,
                                .first = first,
                                .arena = {.limit = EXCHANGE_BYTES},
                                .deadline_ms = clock_monotonic_ms() + EXCHANGE_MS};
    for (const struct turn_claim *claim = first; claim; claim = claim->next_taken)
        exchange.deadline_ms = min64(exchange.deadline_ms, claim->deadline_ms);
    struct lease_call call = {.kube = claims->kube, .ns = claims->ns, .arena = &exchange.arena};
    struct error error;
    bool done = try_once(&exchange, &call, &error);
    while (!done && call.status == KUBE_CONFLICT && clock_monotonic_ms() < exchange.deadline_ms)
        done = try_once(&exchange, &call, &error);
    arena_free(&exchange.arena);
    if (done)
        return;
    if (first->order)
        log_write(LOG_WARNING, "cannot keep the order of writes in namespace %s: %s", first->order->ns,
                  error.text);
    else
        log_write(LOG_WARNING, "cannot claim a turn in stagger group %s: %s", first->group->name, error.text);
    for (struct turn_claim *claim = first; claim; claim = claim->next_taken) {
        claim->failed = true;
        claim->error = error;
    }
}

static bool same_lease(const struct turn_claim *a, const struct turn_claim *b)
{
    if (a->order || b->order)
        return a->order && b->order && text_equal(a->order->ns, b->order->ns);
    return text_equal(a->group->name, b->group->name);
}

static bool is_first_for_its_lease(const struct claims *claims, const struct turn_claim *claim)
{
    const struct turn_claim *other = claims->first;
    while (other != claim && !same_lease(other, claim))
        other = other->next;
    return other == claim;
}

static void take_followers(struct turn_claim *first)
{
    struct turn_claim *last = first;
    for (struct turn_claim *claim = first->next; claim; claim = claim->next)
        if (same_lease(claim, first))
            last = last->next_taken = claim;
}

static void finish(struct claims *claims, struct turn_claim *taken)
{
    for (struct turn_claim **link = &claims->first; *link && taken;) {
        if (*link == taken) {
            *link = taken->next;
            taken->done = true;
            taken = taken->next_taken;
        } else {
            link = &(*link)->next;
        }
    }
    pthread_cond_broadcast(&claims->exchanged);
}

void claims_make(struct claims *claims, struct turn_claim *claim)
{
    /* It may have to sit out an exchange that has only just begun. */
    bool late = claim->deadline_ms - clock_monotonic_ms() < EXCHANGE_MS;
    if (!claims->kube || late) {
        claim->failed = true;
        error_set(&claim->error, claims->kube ? "the review has no time left" : "Berth runs on a snapshot");
        return;
    }
    pthread_mutex_lock(&claims->lock);
    struct turn_claim **end = &claims->first;
    while (*end)
        end = &(*end)->next;
    *end = claim;
    while (!claim->done && !is_first_for_its_lease(claims, claim))
        pthread_cond_wait(&claims->exchanged, &claims->lock);
    if (!claim->done) {
        take_followers(claim);
        pthread_mutex_unlock(&claims->lock);
        carry_out(claims, claim);
        pthread_mutex_lock(&claims->lock);
        finish(claims, claim);
    }
    pthread_mutex_unlock(&claims->lock);
}
