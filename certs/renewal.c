#include "certs/renewal.h"

enum { LONGEST_CHECK_MS = 5000, LONGEST_OVERLAP_MS = 60000, LONGEST_RETIRE_MS = 3600000 };

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

struct renewal_timing renewal_timing(struct lifetimes lifetimes)
{
    return (struct renewal_timing){least(lifetimes.serving_ms / 50, LONGEST_CHECK_MS),
                                   least(lifetimes.serving_ms / 10, LONGEST_OVERLAP_MS),
                                   least(lifetimes.serving_ms / 3, LONGEST_RETIRE_MS)};
}

bool validity_covers(struct validity validity, int64_t now_ms)
{
    return validity.from_ms <= now_ms && now_ms < validity.until_ms;
}

struct validity validity_from(int64_t now_ms, int64_t lifetime_ms, int64_t limit_ms)
{
    return (struct validity){(now_ms - BACKDATE_MS) / 1000 * 1000,
                             least(now_ms + lifetime_ms, limit_ms) / 1000 * 1000};
}

/* After a third of its life, which leaves the rest to notice a renewal that fails. */
static bool is_due(struct validity validity, int64_t lifetime_ms, int64_t now_ms)
{
    int64_t issued_ms = validity.from_ms + BACKDATE_MS;
    return now_ms >= issued_ms + least(validity.until_ms - issued_ms, lifetime_ms) / 3;
}

enum renewal_step renewal_decide(const struct renewal_state *state, struct lifetimes lifetimes,
                                 int64_t now_ms)
{
    struct renewal_timing timing = renewal_timing(lifetimes);
    bool staged = validity_covers(state->next, now_ms);
    if (!validity_covers(state->ca, now_ms))
        return staged ? RENEW_PROMOTE : RENEW_EVERYTHING;
    if (staged && state->trusted_ms >= timing.overlap_ms)
        return RENEW_PROMOTE;
    bool can_be_extended = state->serving.until_ms < state->ca.until_ms;
    if (!validity_covers(state->serving, now_ms) || state->lacks_host ||
        (can_be_extended && is_due(state->serving, lifetimes.serving_ms, now_ms)))
        return RENEW_SERVING;
    if (state->has_previous && state->trusted_ms >= timing.retire_ms)
        return RENEW_RETIRE;
    return !staged && is_due(state->ca, lifetimes.ca_ms, now_ms) ? RENEW_STAGE : RENEW_NOTHING;
}

bool renewal_may_adopt(struct adoption_state state, struct lifetimes lifetimes)
{
    return !state.own_works || state.announced || state.trusted_ms >= renewal_timing(lifetimes).overlap_ms;
}
