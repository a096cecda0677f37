/*
 * What to renew, and when. Pure: no clock and no OpenSSL.
 *
 * A CA is replaced in three steps, so that clients trust whatever any replica serves. Its successor
 * is staged, which adds it to the bundle. Once clients have had that bundle for a while, the successor is
 * promoted and signs the serving certificate. Once every replica has had time to follow, the old one retires.
 */
#pragma once

#include <stdbool.h>

#include "certs/certs.h"

/* Certificates are valid from this long before their issue, for clients whose clock is behind. */
#define BACKDATE_MS INT64_C(3600000)
#define SHORTEST_LIFETIME_MS INT64_C(10000)

/* The CA's is at least the other. */
struct lifetimes {
    int64_t ca_ms, serving_ms;
};

/* Fixed for real lifetimes, and in proportion for very short ones. */
struct renewal_timing {
    int64_t check_ms;   /* between two checks by one replica */
    int64_t overlap_ms; /* for a changed bundle to reach every client */
    int64_t retire_ms;  /* for a changed serving pair to reach every replica */
};
struct renewal_timing renewal_timing(struct lifetimes lifetimes);

/* A validity is all zeroes for a pair that is absent or broken, or not signed by `ca`. */
struct renewal_state {
    struct validity ca, next, serving;
    bool has_previous;
    bool lacks_host;    /* the serving certificate lacks one of the hosts */
    int64_t trusted_ms; /* how long clients have had the bundle, with each CA in its present role */
};

enum renewal_step {
    RENEW_NOTHING,
    RENEW_EVERYTHING,
    RENEW_SERVING,
    RENEW_STAGE,
    RENEW_PROMOTE,
    RENEW_RETIRE,
};
enum renewal_step renewal_decide(const struct renewal_state *state, struct lifetimes lifetimes,
                                 int64_t now_ms);

/* One replica's view of a shared serving pair that is not the one it serves. */
struct adoption_state {
    bool own_works; /* it serves a pair that is valid, and that clients are not known to distrust */
    bool announced; /* the shared pair's CA was current or staged while it served its own */
    int64_t trusted_ms;
};
bool renewal_may_adopt(struct adoption_state state, struct lifetimes lifetimes);

bool validity_covers(struct validity validity, int64_t now_ms);
/* For a certificate issued now, in the whole seconds that it can hold. It never ends after `limit_ms`. */
struct validity validity_from(int64_t now_ms, int64_t lifetime_ms, int64_t limit_ms);
