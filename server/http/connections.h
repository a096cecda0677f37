/*
 * A listener's open connections and their deadlines. libmicrohttpd's own timeout restarts with every byte, so
 * a watchdog thread shuts down the socket of a client that drips its request.
 *
 * When connections or the room for bodies run out, the client that has kept Berth waiting longest is dropped,
 * not the newcomer. Otherwise a few idle or slow clients could lock the API server out.
 *
 * The lock guards the list, `body_bytes`, `progress_ms` and writes to `dropped`. Other threads read the
 * atomic members; the rest of a connection belongs to the thread that serves it.
 */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "server/http/server.h"

enum connection_phase { PHASE_IDLE, PHASE_TRANSFER, PHASE_HANDLER };

struct connection {
    LIST_ENTRY(connection) link;
    int socket;
    _Atomic enum connection_phase phase;
    _Atomic int64_t since_ms, deadline_ms;
    atomic_bool succeeded; /* one of its requests has succeeded */
    atomic_bool dropped;
    const struct http_route *route; /* NULL once the request is rejected */
    bool large;                     /* its body counts against http_limits.all_bodies_bytes */
    size_t body_bytes;
    int64_t progress_ms; /* when its body last grew by a MiB */
    uint64_t verified;   /* for client_trust_verify */
    struct http_exchange exchange;
};

struct connections {
    struct http_limits limits;
    size_t body_bytes;
    atomic_uint count; /* of those not dropped */
    _Atomic int64_t last_activity_ms;
    pthread_mutex_t lock;
    pthread_cond_t stop;
    pthread_t watchdog;
    bool stopping;
    LIST_HEAD(, connection) open;
};

bool connections_start(struct connections *all, struct http_limits limits) MUST_USE;
/* After every connection is closed. */
void connections_stop(struct connections *all);
/* No request is under way, and no open connection has been active in the last `quiet_ms`. */
bool connections_quiet(struct connections *all, int64_t quiet_ms);

/* NULL when memory runs out. Close it before its socket. It may drop another connection, or this one. */
struct connection *connection_open(struct connections *all, int socket);
void connection_close(struct connections *all, struct connection *connection);

void connection_begin_request(struct connections *all, struct connection *connection);
/* False when the bodies in memory would pass their limit. */
bool connection_add_body(struct connections *all, struct connection *connection, const char *bytes,
                         size_t length) MUST_USE;
void connection_drop_body(struct connections *all, struct connection *connection);
/* Runs the route's handler. */
void connection_handle(struct connection *connection);
void connection_end_request(struct connections *all, struct connection *connection);
