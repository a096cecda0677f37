/* `lock` guards `term` and `deadline_ms`. All else that changes belongs to the election's thread. */
#include "server/controller/election.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "policy/base/hash.h"
#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/kube/lease.h"

#define RELEASE_TIMEOUT_MS (2 * SECOND_MS)

static const struct metric LEADER = {
    .name = "berth_leader", .help = "1 while this replica leads the background work.", .type = METRIC_GAUGE};
static const struct metric TERMS = {.name = "berth_leader_terms_total",
                                    .help = "Times that this replica became the leader.",
                                    .type = METRIC_COUNTER};

struct election {
    struct kube *kube;
    const char *ns;
    struct election_timing timing;
    char identity[96];
    pthread_t thread;
    struct cancel stopping;
    struct arena arena;

    uint64_t seen_version; /* a digest of the Lease's */
    int64_t
        other_holds_until_ms; /* on the monotonic clock, since another machine's renewTime proves nothing */
    bool claimed;             /* the Lease may name this replica */
    bool announced;
    int reported_status; /* of the failure last logged, or -1 */

    pthread_mutex_t lock;
    uint64_t term;
    int64_t deadline_ms;
};

static int64_t time_left_ms(const struct election *election)
{
    return max64(election->deadline_ms - clock_monotonic_ms(), 0);
}

uint64_t election_term(struct election *election)
{
    pthread_mutex_lock(&election->lock);
    uint64_t term = time_left_ms(election) ? election->term : 0;
    pthread_mutex_unlock(&election->lock);
    return term;
}

int64_t election_time_left_ms(struct election *election, uint64_t term)
{
    pthread_mutex_lock(&election->lock);
    int64_t left_ms = term == election->term ? time_left_ms(election) : 0;
    pthread_mutex_unlock(&election->lock);
    return left_ms;
}

const char *election_identity(const struct election *election)
{
    return election->identity;
}

static void announce(struct election *election)
{
    bool leading = election_term(election) != 0;
    if (leading == election->announced)
        return;
    election->announced = leading;
    metric_record(&LEADER, NO_LABELS, leading);
    metric_record(&TERMS, NO_LABELS, leading);
    log_write(LOG_INFO, leading ? "leading as %s" : "no longer leading as %s", election->identity);
}

static void lead_until(struct election *election, int64_t deadline_ms)
{
    announce(election);
    pthread_mutex_lock(&election->lock);
    election->term += !time_left_ms(election);
    election->deadline_ms = deadline_ms;
    pthread_mutex_unlock(&election->lock);
}

/* If the Lease was deleted, its last holder's time still runs, since it may not have noticed yet. */
static bool held_by_other(struct election *election, const struct lease *lease)
{
    uint64_t version = hash_text(0, lease->version);
    if (lease->version && version != election->seen_version) {
        bool other = lease->holder && !text_equal(lease->holder, election->identity);
        election->seen_version = version;
        election->other_holds_until_ms =
            other ? clock_monotonic_ms() + lease->duration_seconds * SECOND_MS : 0;
    }
    return clock_monotonic_ms() < election->other_holds_until_ms;
}

static bool contend(struct election *election, struct lease_call *call, struct error *error)
{
    struct lease lease;
    if (!lease_get(call, LEADER_LEASE, &lease, error))
        return false;
    bool mine = text_equal(lease.holder, election->identity);
    if (!mine && lease.version)
        lead_until(election, 0);
    if (held_by_other(election, &lease)) {
        election->claimed = false;
        return true;
    }
    lease.renewed_ms = clock_now_ms();
    lease.duration_seconds = (election->timing.lease_ms + SECOND_MS - 1) / SECOND_MS;
    if (!mine) {
        lease.holder = election->identity;
        lease.acquired_ms = lease.renewed_ms;
        lease.transitions += lease.version != NULL;
    }
    int64_t sent_ms = clock_monotonic_ms();
    bool stored = lease_put(call, &lease, error);
    election->claimed = election->claimed || call->status != KUBE_CONFLICT;
    if (stored)
        lead_until(election, sent_ms + election->timing.renew_deadline_ms);
    return stored || call->status == KUBE_CONFLICT;
}

static void report(struct election *election, int status, const struct error *error)
{
    if (status == election->reported_status || cancel_wait(&election->stopping, 0))
        return;
    election->reported_status = status;
    log_write(LOG_WARNING, "cannot lead, which takes %s in %s: %s",
              status == KUBE_FORBIDDEN ? "the rights to get, create and update leases"
                                       : "Lease " LEADER_LEASE,
              election->ns, error->text);
}

static void *run(void *context)
{
    struct election *election = context;
    do {
        struct error error;
        /* Half, so that one lost request leaves time for another. */
        struct lease_call call = {election->kube, election->ns, election->timing.renew_deadline_ms / 2,
                                  &election->stopping, .arena = &election->arena};
        if (contend(election, &call, &error))
            election->reported_status = -1;
        else
            report(election, call.status, &error);
        arena_reset(&election->arena);
        announce(election);
    } while (!cancel_wait(&election->stopping, election->timing.retry_ms));
    return NULL;
}

static bool release(struct election *election, struct error *error)
{
    struct lease_call call = {election->kube, election->ns, RELEASE_TIMEOUT_MS, .arena = &election->arena};
    /* A renewal that was cancelled may still arrive between the read and the write. */
    for (int attempt = 0; attempt < 2; attempt++) {
        struct lease lease;
        if (!lease_get(&call, LEADER_LEASE, &lease, error))
            return false;
        if (!text_equal(lease.holder, election->identity))
            return true;
        lease.holder = NULL;
        lease.duration_seconds = 1;
        if (lease_put(&call, &lease, error))
            return true;
        if (call.status != KUBE_CONFLICT)
            break;
    }
    return false;
}

static void election_free(struct election *election)
{
    cancel_close(&election->stopping);
    arena_free(&election->arena);
    pthread_mutex_destroy(&election->lock);
    free(election);
}

/* The host is the pod's name. The rest tells apart processes that share it, or follow each other in it. */
static void choose_identity(struct election *election)
{
    char host[64] = "";
    gethostname(host, sizeof host - 1);
    snprintf(election->identity, sizeof election->identity, "%s_%016" PRIx64, host,
             hash_mix((uint64_t)getpid(), (uint64_t)clock_monotonic_us()));
}

struct election *election_start(struct kube *kube, const char *ns, struct election_timing timing,
                                struct error *error)
{
    struct election *election = malloc(sizeof *election);
    if (!election) {
        error_set(error, "out of memory");
        return NULL;
    }
    *election = (struct election){kube, ns, timing, .reported_status = -1, .lock = PTHREAD_MUTEX_INITIALIZER};
    choose_identity(election);
    metric_record(&LEADER, NO_LABELS, 0);
    metric_record(&TERMS, NO_LABELS, 0);
    if (cancel_open(&election->stopping, error) &&
        (pthread_create(&election->thread, NULL, run, election) == 0 ||
         error_set(error, "cannot start the thread for leader election")))
        return election;
    election_free(election);
    return NULL;
}

void election_stop(struct election *election)
{
    if (!election)
        return;
    cancel_fire(&election->stopping);
    pthread_join(election->thread, NULL);
    lead_until(election, 0);
    announce(election);
    struct error error;
    if (election->claimed && !release(election, &error))
        log_write(LOG_WARNING, "cannot hand over the leadership, so the Lease must run out: %s", error.text);
    election_free(election);
}
