#include "server/admission/holds.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "policy/workloads/change.h"
#include "server/admission/subject.h"
#include "server/base/clock.h"
#include "server/base/condition.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/codec/decode.h"

enum { SWEEP_INTERVAL_MS = 10, HOLD_BYTES = 512 << 10 };

static const struct metric HELD = {.name = "berth_holds",
                                   .help = "Admitted changes that the watches do not show yet.",
                                   .type = METRIC_GAUGE};

struct hold {
    atomic_size_t users;
    struct object object;            /* its text is in `names` */
    const struct workload *workload; /* NULL for a write to /scale, which carries only `replicas` */
    int32_t replicas;
    int64_t generation, until_ms;
    struct arena home; /* of `workload` */
    char names[];
};

struct holds {
    struct cache *cache;
    pthread_t sweeper;
    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct hold *items[MOST_HOLDS]; /* oldest first */
    size_t count;
    bool stopping;
};

static void let_go(struct hold *hold)
{
    if (!hold || --hold->users > 0)
        return;
    arena_free(&hold->home);
    free(hold);
}

static bool is_for(const struct hold *hold, const struct review *review)
{
    return hold->object.kind == review->kind && text_equal(hold->object.name, review->name) &&
           text_equal(hold->object.ns, review->ns);
}

static const struct workload *cached(const struct hold *hold, const struct cluster *cluster)
{
    return cluster_find(cluster, hold->object.kind, hold->object.ns, hold->object.name);
}

static bool is_over(const struct hold *hold, const struct cluster *cluster, int64_t now_ms)
{
    if (now_ms >= hold->until_ms)
        return true;
    const struct workload *live = cached(hold, cluster);
    if (!live)
        return !hold->workload;
    /* Helm deletes a hook and creates it again, and the cache may still have the first. */
    const char *uid = hold->workload ? hold->workload->metadata.uid : NULL;
    bool predecessor = uid && live->metadata.uid && !text_equal(uid, live->metadata.uid);
    return !predecessor && live->metadata.generation >= hold->generation;
}

static struct hold *take_out(struct holds *holds, size_t index)
{
    struct hold *hold = holds->items[index];
    memmove(holds->items + index, holds->items + index + 1, (--holds->count - index) * sizeof *holds->items);
    return hold;
}

static void sweep(struct holds *holds)
{
    struct hold_loan over = {.count = 0};
    struct store *store = cache_store(holds->cache);
    const struct cluster *cluster = store_read(store);
    int64_t now_ms = clock_monotonic_ms();
    pthread_mutex_lock(&holds->lock);
    for (size_t i = holds->count; i-- > 0;)
        if (is_over(holds->items[i], cluster, now_ms))
            over.items[over.count++] = take_out(holds, i);
    metric_record(&HELD, NO_LABELS, (double)holds->count);
    pthread_mutex_unlock(&holds->lock);
    store_release(store);
    holds_return(&over);
}

static bool wait_for_sweep(struct holds *holds)
{
    pthread_mutex_lock(&holds->lock);
    while (!holds->count && !holds->stopping)
        pthread_cond_wait(&holds->wake, &holds->lock);
    if (!holds->stopping)
        condition_wait_ms(&holds->wake, &holds->lock, SWEEP_INTERVAL_MS);
    bool due = !holds->stopping;
    pthread_mutex_unlock(&holds->lock);
    return due;
}

static void *keep_sweeping(void *holds)
{
    while (wait_for_sweep(holds))
        sweep(holds);
    return NULL;
}

struct holds *holds_new(struct cache *cache, struct error *error)
{
    struct holds *holds = malloc(sizeof *holds);
    if (holds) {
        *holds = (struct holds){.cache = cache, .lock = PTHREAD_MUTEX_INITIALIZER};
        condition_init(&holds->wake);
        metric_record(&HELD, NO_LABELS, 0);
        if (pthread_create(&holds->sweeper, NULL, keep_sweeping, holds) == 0)
            return holds;
        pthread_cond_destroy(&holds->wake);
    }
    free(holds);
    error_set(error, "out of memory or threads");
    return NULL;
}

void holds_free(struct holds *holds)
{
    if (!holds)
        return;
    pthread_mutex_lock(&holds->lock);
    holds->stopping = true;
    pthread_cond_signal(&holds->wake);
    pthread_mutex_unlock(&holds->lock);
    pthread_join(holds->sweeper, NULL);
    for (size_t i = 0; i < holds->count; i++)
        let_go(holds->items[i]);
    pthread_cond_destroy(&holds->wake);
    free(holds);
}

static struct hold *hold_new(const struct review *review, struct hold_terms terms, struct arena *scratch,
                             struct error *error)
{
    struct hold *hold = calloc(1, sizeof *hold + strlen(review->ns) + strlen(review->name) + 2);
    if (!hold) {
        error_set(error, "out of memory");
        return NULL;
    }
    char *name = stpcpy(hold->names, review->ns) + 1;
    stpcpy(name, review->name);
    hold->users = 1;
    hold->object = (struct object){review->kind, hold->names, name};
    hold->replicas = terms.replicas;
    hold->generation = terms.generation;
    hold->until_ms = clock_monotonic_ms() + terms.duration_ms;
    if (review_is_scale(review))
        return hold;
    hold->home.limit = HOLD_BYTES;
    hold->workload = (const struct workload *)decode_copy(&hold->home, scratch, review->kind, review->object,
                                                          review->ns, error);
    if (hold->workload)
        return hold;
    let_go(hold);
    return NULL;
}

void holds_add(struct holds *holds, const struct review *review, struct hold_terms terms,
               struct arena *scratch)
{
    struct error error;
    struct hold *hold = hold_new(review, terms, scratch, &error);
    if (!hold) {
        log_write(LOG_WARNING, "no room is held for %s %s/%s: %s", review->kind_name, review->ns,
                  review->name, error.text);
        return;
    }
    pthread_mutex_lock(&holds->lock);
    if (!holds->count)
        pthread_cond_signal(&holds->wake);
    struct hold *replaced = NULL;
    for (size_t i = 0; i < holds->count && !replaced; i++)
        if (is_for(holds->items[i], review))
            replaced = take_out(holds, i);
    if (holds->count == MOST_HOLDS)
        replaced = take_out(holds, 0);
    holds->items[holds->count++] = hold;
    pthread_mutex_unlock(&holds->lock);
    let_go(replaced);
}

struct listing {
    const struct hold_loan *loan;
    const struct cluster *cluster;
    struct arena *arena;
    workload_list held;
};

static void list_workloads(void *context)
{
    struct listing *listing = context;
    const struct hold_loan *loan = listing->loan;
    const struct workload **held = NEW_ARRAY(listing->arena, const struct workload *, loan->count);
    for (size_t i = 0; i < loan->count; i++) {
        const struct hold *hold = loan->items[i];
        held[i] = hold->workload
                      ? hold->workload
                      : change_scale(cached(hold, listing->cluster), hold->replicas, listing->arena).desired;
    }
    listing->held = (workload_list){held, loan->count};
}

workload_list holds_borrow(struct holds *holds, const struct cluster *cluster, const struct review *review,
                           struct hold_loan *loan, struct arena *arena)
{
    int64_t now_ms = clock_monotonic_ms();
    loan->count = 0;
    pthread_mutex_lock(&holds->lock);
    for (size_t i = 0; i < holds->count; i++) {
        struct hold *hold = holds->items[i];
        if (!is_for(hold, review) && !is_over(hold, cluster, now_ms)) {
            hold->users++;
            loan->items[loan->count++] = hold;
        }
    }
    pthread_mutex_unlock(&holds->lock);
    struct listing listing = {.loan = loan, .cluster = cluster, .arena = arena};
    return loan->count && arena_attempt(arena, list_workloads, &listing) ? listing.held : (workload_list){0};
}

void holds_return(struct hold_loan *loan)
{
    while (loan->count)
        let_go(loan->items[--loan->count]);
}
