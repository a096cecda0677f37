/*
 * Admitted changes that the watches do not show yet. A workload has at most one hold, its latest.
 *
 * The holds' lock is taken inside the cache's read lock, never the other way round. A hold is immutable and
 * counted, and whoever lets go of it last frees it, outside both locks. A thread of its own retires holds as
 * the watches show them: a hook Job may come and go between two reviews, and must not then seem still to
 * come.
 */
#pragma once

#include "server/cache/cache.h"
#include "server/codec/review.h"

/* A further hold takes the place of the oldest. */
enum { MOST_HOLDS = 128 };

struct holds *holds_new(struct cache *cache, struct error *error) MUST_USE;
void holds_free(struct holds *holds);

struct hold_terms {
    int64_t generation; /* it ends when the cached workload has reached this */
    int64_t duration_ms;
    int32_t replicas;
};
/* Call it outside cache_read. It never unwinds; without memory, nothing is held. */
void holds_add(struct holds *holds, const struct review *review, struct hold_terms terms,
               struct arena *scratch);

struct hold_loan {
    struct hold *items[MOST_HOLDS];
    size_t count;
};
/*
 * Inside cache_read: the held changes of every workload but the reviewed one, for evidence.held. It never
 * unwinds, and gives none when the arena is full. Return the loan after cache_release.
 */
workload_list holds_borrow(struct holds *holds, const struct cluster *cluster, const struct review *review,
                           struct hold_loan *loan, struct arena *arena);
void holds_return(struct hold_loan *loan);
