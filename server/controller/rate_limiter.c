#include "server/controller/rate_limiter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/base/timestamp.h"
#include "server/base/clock.h"

#define KEPT_UNUSED_MS (5 * MINUTE_MS)

struct backoff_state *rate_limiter_find(struct rate_limiter *limiter, uint64_t digest)
{
    limiter->spare = (struct backoff_state){.used_ms = clock_monotonic_ms()};
    snprintf(limiter->spare.key, sizeof limiter->spare.key, "%016" PRIx64, digest);
    struct backoff_state *backoff = table_get(&limiter->backoffs, limiter->spare.key);
    if (backoff)
        backoff->used_ms = limiter->spare.used_ms;
    return backoff;
}

struct backoff_state *rate_limiter_get(struct rate_limiter *limiter, uint64_t digest)
{
    struct backoff_state *backoff = rate_limiter_find(limiter, digest);
    if (backoff)
        return backoff;
    backoff = malloc(sizeof *backoff);
    if (backoff) {
        *backoff = limiter->spare;
        if (table_put(&limiter->backoffs, backoff->key, backoff))
            return backoff;
    }
    free(backoff);
    return &limiter->spare;
}

void rate_limiter_expire(struct rate_limiter *limiter, int64_t now_ms)
{
    if (now_ms - limiter->swept_ms < MINUTE_MS)
        return;
    limiter->swept_ms = now_ms;
    struct table kept = {0};
    FOR_EACH_ENTRY (entry, &limiter->backoffs) {
        struct backoff_state *backoff = entry->value;
        bool over = now_ms >= backoff->until_ms && now_ms - backoff->used_ms >= KEPT_UNUSED_MS;
        if (over || !table_put(&kept, backoff->key, backoff))
            free(backoff);
    }
    table_free(&limiter->backoffs);
    limiter->backoffs = kept;
}

void rate_limiter_free(struct rate_limiter *limiter)
{
    FOR_EACH_ENTRY (entry, &limiter->backoffs)
        free(entry->value);
    table_free(&limiter->backoffs);
}
