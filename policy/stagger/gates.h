/* Which pods at Berth's scheduling gate may start now. The plan keeps no pointer into the cluster. */
#pragma once

#include "policy/cluster/cluster.h"
#include "policy/stagger/pace.h"

/* How long a pod waits for the cache to show its owner and its namespace, which other watches bring. */
#define GATE_OWNER_WAIT_MS INT64_C(10000)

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
