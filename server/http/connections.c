#include "server/http/connections.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "server/base/clock.h"
#include "server/base/condition.h"
#include "server/base/metrics.h"

/* A body up to this size does not count against http_limits.all_bodies_bytes. */
enum { ORDINARY_BODY = 128 << 10 };
/* An upload is slow when this much takes it longer than http_limits.slow_ms. */
enum { PROGRESS_BYTES = 1 << 20 };
/* While no more than these are open, each keeps its memory for its next request. */
enum { FEW_CONNECTIONS = 64 };

static const struct metric DROPPED = {.name = "berth_connections_dropped_total",
                                      .help = "Idle or slow clients that were dropped to make room.",
                                      .type = METRIC_COUNTER,
                                      .labels = {"limit"}};

static void release_body_bytes(struct connections *all, struct connection *connection)
{
    all->body_bytes -= connection->body_bytes;
    connection->body_bytes = 0;
}

/* Shutting the socket down wakes the connection's thread, which then frees what it holds. */
static void drop(struct connections *all, struct connection *connection)
{
    if (connection->dropped)
        return;
    connection->dropped = true;
    all->count--;
    shutdown(connection->socket, SHUT_RDWR);
}

static void *watch_deadlines(void *context)
{
    struct connections *all = context;
    int64_t interval_ms = max64(1, min64(SECOND_MS, min64(all->limits.request_ms, all->limits.idle_ms) / 4));
    pthread_mutex_lock(&all->lock);
    while (!all->stopping) {
        int64_t now_ms = clock_monotonic_ms();
        for (struct connection *each = LIST_FIRST(&all->open); each; each = LIST_NEXT(each, link))
            if (now_ms > each->deadline_ms)
                drop(all, each);
        condition_wait_ms(&all->stop, &all->lock, interval_ms);
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

bool connections_start(struct connections *all, struct http_limits limits)
{
    *all = (struct connections){.limits = limits, .lock = PTHREAD_MUTEX_INITIALIZER};
    condition_init(&all->stop);
    return pthread_create(&all->watchdog, NULL, watch_deadlines, all) == 0;
}

void connections_stop(struct connections *all)
{
    pthread_mutex_lock(&all->lock);
    all->stopping = true;
    pthread_cond_signal(&all->stop);
    pthread_mutex_unlock(&all->lock);
    pthread_join(all->watchdog, NULL);
    pthread_cond_destroy(&all->stop);
}

bool connections_quiet(struct connections *all, int64_t quiet_ms)
{
    pthread_mutex_lock(&all->lock);
    bool quiet = !LIST_FIRST(&all->open) || clock_monotonic_ms() - all->last_activity_ms >= quiet_ms;
    for (const struct connection *each = LIST_FIRST(&all->open); each && quiet; each = LIST_NEXT(each, link))
        quiet = each->phase == PHASE_IDLE;
    pthread_mutex_unlock(&all->lock);
    return quiet;
}

static void set_busy(struct connections *all, struct connection *connection, bool busy)
{
    int64_t now_ms = clock_monotonic_ms();
    all->last_activity_ms = connection->since_ms = now_ms;
    connection->deadline_ms = now_ms + (busy ? all->limits.request_ms : all->limits.idle_ms);
    connection->phase = busy ? PHASE_TRANSFER : PHASE_IDLE;
}

/* The one that has waited longer. The list has the newest first, so a tie goes to `later`. */
static struct connection *longer_waiting(struct connection *so_far, struct connection *later)
{
    bool waits = !later->dropped && later->phase != PHASE_HANDLER;
    return waits && (!so_far || later->since_ms <= so_far->since_ms) ? later : so_far;
}

/*
 * The API server does not resend a review, so connections that have had a successful request, as its own
 * have, are dropped last. That protects only half of the slots. Otherwise each new connection would be
 * dropped for the next one before its handshake ended.
 */
static void drop_one(struct connections *all)
{
    struct connection *oldest_succeeded = NULL, *oldest_other = NULL;
    unsigned succeeded = 0;
    for (struct connection *each = LIST_FIRST(&all->open); each; each = LIST_NEXT(each, link)) {
        if (each->succeeded && !each->dropped) {
            succeeded++;
            oldest_succeeded = longer_waiting(oldest_succeeded, each);
        } else {
            oldest_other = longer_waiting(oldest_other, each);
        }
    }
    struct connection *victim =
        oldest_succeeded && succeeded > all->limits.connections / 2 ? oldest_succeeded : oldest_other;
    if (victim)
        drop(all, victim);
    metric_record(&DROPPED, LABELS("connections"), 1);
}

static bool drop_slow_upload(struct connections *all, const struct connection *requester)
{
    int64_t now_ms = clock_monotonic_ms();
    struct connection *oldest = NULL;
    for (struct connection *each = LIST_FIRST(&all->open); each; each = LIST_NEXT(each, link))
        if (each != requester && each->body_bytes && now_ms - each->progress_ms >= all->limits.slow_ms)
            oldest = longer_waiting(oldest, each);
    if (!oldest)
        return false;
    drop(all, oldest);
    release_body_bytes(all, oldest);
    metric_record(&DROPPED, LABELS("bodies"), 1);
    return true;
}

static bool reserve_body_bytes(struct connections *all, struct connection *connection, size_t length)
{
    connection->large = true;
    pthread_mutex_lock(&all->lock);
    if (!connection->body_bytes || length / PROGRESS_BYTES > connection->body_bytes / PROGRESS_BYTES)
        connection->progress_ms = clock_monotonic_ms();
    release_body_bytes(all, connection);
    bool fits = !connection->dropped;
    while (fits && all->body_bytes + length > all->limits.all_bodies_bytes)
        fits = drop_slow_upload(all, connection);
    connection->body_bytes = fits ? length : 0;
    all->body_bytes += connection->body_bytes;
    pthread_mutex_unlock(&all->lock);
    return fits;
}

struct connection *connection_open(struct connections *all, int socket)
{
    struct connection *connection = calloc(1, sizeof *connection);
    if (!connection)
        return NULL;
    connection->socket = socket;
    set_busy(all, connection, false);
    pthread_mutex_lock(&all->lock);
    LIST_INSERT_HEAD(&all->open, connection, link);
    if (++all->count > all->limits.connections)
        drop_one(all);
    pthread_mutex_unlock(&all->lock);
    return connection;
}

static void free_exchange(struct http_exchange *exchange)
{
    buffer_free(&exchange->body);
    buffer_free(&exchange->answer);
    arena_free(&exchange->arena);
}

void connection_close(struct connections *all, struct connection *connection)
{
    pthread_mutex_lock(&all->lock);
    LIST_REMOVE(connection, link);
    all->count -= !connection->dropped;
    pthread_mutex_unlock(&all->lock);
    connection_drop_body(all, connection);
    free_exchange(&connection->exchange);
    free(connection);
}

void connection_begin_request(struct connections *all, struct connection *connection)
{
    set_busy(all, connection, true);
    buffer_clear(&connection->exchange.answer);
    connection->exchange.status = 200;
    connection->exchange.content_type = "text/plain; charset=utf-8";
}

bool connection_add_body(struct connections *all, struct connection *connection, const char *bytes,
                         size_t length)
{
    struct buffer *body = &connection->exchange.body;
    if (body->length + length > ORDINARY_BODY && !reserve_body_bytes(all, connection, body->length + length))
        return false;
    buffer_append(body, bytes, length);
    return !body->failed;
}

void connection_drop_body(struct connections *all, struct connection *connection)
{
    buffer_clear(&connection->exchange.body);
    if (!connection->large)
        return;
    connection->large = false;
    buffer_free(&connection->exchange.body);
    pthread_mutex_lock(&all->lock);
    release_body_bytes(all, connection);
    pthread_mutex_unlock(&all->lock);
}

void connection_handle(struct connection *connection)
{
    connection->phase = PHASE_HANDLER;
    connection->route->handle(connection->route->context, &connection->exchange);
    if (connection->exchange.status == 200)
        connection->succeeded = true;
    connection->since_ms = clock_monotonic_ms();
    connection->phase = PHASE_TRANSFER;
}

void connection_end_request(struct connections *all, struct connection *connection)
{
    arena_reset(&connection->exchange.arena);
    connection_drop_body(all, connection);
    if (all->count > FEW_CONNECTIONS || connection->exchange.answer.capacity > ORDINARY_BODY)
        free_exchange(&connection->exchange);
    set_busy(all, connection, false);
}
