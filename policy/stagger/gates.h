/* Which pods at Berth's scheduling gate may start now. The plan keeps no pointer into the cluster. */
#pragma once

#include "policy/cluster/cluster.h"
#include "policy/stagger/group.h"

/* How long a pod waits for the cache to show its owner and its namespace, which other watches bring. */
#define GATE_OWNER_WAIT_MS INT64_C(10000)

/* A release at a group's pace. It spaces the next one, and holds a place until the pod is Ready. */
struct paced_start {
    const char *group, *ns, *name;
    int64_t time_ms;
    int64_t interval_ms, hold_ms; /* the longest that it does each */
};
typedef VECTOR(struct paced_start) paced_starts;

enum send_state {
    SEND_READY,
    SEND_DONE,        /* released already, though the cache does not show it yet */
    SEND_BACKING_OFF, /* releasing it failed a moment ago */
};

struct gate_question {
    const struct cluster *cluster;
    const struct stagger_rules *rules;
    paced_starts starts;
    int64_t now_ms;
    enum send_state (*send_state)(void *context, const struct pod *pod);
    void *context;
};

struct gate_release {
    struct paced_start start; /* its group is NULL when no group paces it */
    const char *uid, *reason;
};

/* Worth an Event. */
struct gate_notice {
    struct object object;
    const char *uid, *reason, *message;
    bool warning;
};

enum gate_wait { WAIT_FOR_SLOT, WAIT_FOR_GROUP, WAIT_FOR_OWNER, WAIT_FOR_RETRY, WAIT_COUNT };

struct gate_plan {
    VECTOR(struct gate_release) releases;
    paced_starts starts; /* those of the question that still count */
    VECTOR(struct gate_notice) notices;
    int64_t waiting[WAIT_COUNT];
    int64_t next_ms; /* when the clock alone may release another pod; INT64_MAX for never */
};

struct gate_plan gates_plan(const struct gate_question *question, struct arena *arena);
