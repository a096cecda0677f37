/* Back-off state by digest, so that no write is repeated, retried or logged too often. */
#pragma once

#include "policy/base/table.h"

struct backoff_state {
    int64_t until_ms; /* nothing with this digest is done before then, on the monotonic clock */
    int64_t used_ms;
    unsigned failures;
    char key[17];
};

/* All zeroes is empty. */
struct rate_limiter {
    struct table backoffs;
    int64_t swept_ms;
    struct backoff_state
        spare; /* A blank state for the digest last looked up. It stands in when memory runs out. */
};

/* Both count as a use. The first gives NULL for an unknown digest, and the second a blank back-off state. */
struct backoff_state *rate_limiter_find(struct rate_limiter *limiter, uint64_t digest);
struct backoff_state *rate_limiter_get(struct rate_limiter *limiter, uint64_t digest);

/* Now and then, drops the back-off states that are over and have not been used for some minutes. */
void rate_limiter_expire(struct rate_limiter *limiter, int64_t now_ms);
void rate_limiter_free(struct rate_limiter *limiter);
