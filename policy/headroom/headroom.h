/* Headroom: can this change finish rolling out on this cluster? Results live in the caller's arena. */
#pragma once

#include "policy/model/cluster.h"
#include "policy/readiness/nodes.h"

/* In order of severity. */
enum verdict { VERDICT_FITS, VERDICT_AT_RISK, VERDICT_UNKNOWN, VERDICT_STALLS };
const char *verdict_name(enum verdict verdict);

struct strictness {
    bool refuse_at_risk, refuse_unknown;
    bool reserve_pending;       /* set aside the summed demand of other namespaces' pending pods */
    bool require_healthy_nodes; /* refuse while any node is cordoned or not Ready */
    bool require_atomic;        /* read by `check --helm` */
};

struct headroom_rules {
    int64_t cpu_margin;               /* millicores: a fit with less to spare gets a note */
    int64_t work_budget;              /* steps for one judgement; HEADROOM_WORK_BUDGET suits a review */
    struct selector autoscaled_nodes; /* nodes that an autoscaler unknown to Berth can add more of */
    struct expected_nodes expected;
    struct strictness strict;
};
#define HEADROOM_WORK_BUDGET 2000000

typedef SLICE(const struct object *) object_list;
typedef SLICE(const struct workload *) workload_list;

struct evidence {
    const struct cluster *cluster;
    const char *unusable;  /* why nothing can be judged (not filled yet, too old), or NULL */
    kind_set unreadable;   /* kinds that Berth lacks the right to read */
    bool live;             /* from watches, so no pod is left out, as one may be from a saved snapshot */
    object_list overlay;   /* take the place of cached objects: just reread, or brought by the release */
    workload_list held;    /* admitted changes that the watches do not show yet */
    workload_list dropped; /* about to be deleted, so their room comes free */
    /* One that Berth needs to release its scheduling gate, such as "patch pods"; or NULL. */
    const char *missing_gate_right;
    seat_notes seat_notes; /* since when expected nodes have been missing */
    int64_t now_ms;        /* wall time, or a saved snapshot's own */
};

struct change {
    const struct workload *desired;
    const struct workload *current; /* NULL when the workload is being created */
};

enum fix_type {
    FIX_REQUEST,
    FIX_MAX_UNAVAILABLE,
    FIX_RECREATE,
    FIX_REPLICAS,
    FIX_FREE,
    FIX_QUOTA,
    FIX_UNCORDON,
    FIX_DELETE_POD,
};
/* request, maxUnavailable, recreate, replicas, free, quota, uncordon, deletePod */
const char *fix_type_name(enum fix_type type);

/* A change that was simulated and lets the rollout finish. Text that does not apply is NULL. */
struct fix {
    enum fix_type type;
    const char *message;
    const char *resource, *container, *node, *quota, *pod, *value;
};

/* Names nothing from another namespace. */
struct finding {
    const struct workload *workload;
    enum verdict verdict;
    const char *cause;   /* a short fixed token such as `insufficient-cpu` or `quota`; NULL when it fits */
    const char *summary; /* one sentence: "Deployment shop/api would stall at 0 of 1 pods updated: ..." */
    text_vector reasons; /* why it does not simply fit; the first restates the summary's explanation */
    text_vector notes;   /* worth a warning even when it fits */
    VECTOR(struct fix) fixes;
    struct usage needed; /* by one new pod */
    int64_t new_pods;
    bool refused;         /* it stalls, or a strict switch turns this verdict into a refusal */
    bool provable;        /* nothing unmodelled could save it from a stall */
    bool short_of_room;   /* the simulation did not rule out a stall */
    bool namespace_limit; /* a ResourceQuota or LimitRange played a part, so reread them before refusing */
};

struct finding headroom_judge(const struct evidence *evidence, const struct headroom_rules *rules,
                              struct change change, struct arena *arena);

/* The summary, the other reasons and the fixes, as indented lines without a final newline. */
const char *finding_text(const struct finding *finding, struct arena *arena);

/* Free room on usable nodes, and the requests of pending pods, summed over the cluster. */
struct cluster_totals {
    int64_t free[CORE_RESOURCES], pending[CORE_RESOURCES];
};
/* The pending pods of `except_ns`, which may be NULL, are left out. */
struct cluster_totals headroom_totals(const struct cluster *cluster, const char *except_ns);
