/* Outages: does every workload get its pods back when some nodes are drained or lost? See docs/verdicts.md.
 */
#pragma once

#include "policy/headroom/headroom.h"
#include "policy/model/disruption_budget.h"

enum outage_type { OUTAGE_DRAIN, OUTAGE_LOSS };
/* drain, loss */
const char *outage_type_name(enum outage_type type);

typedef SLICE(const struct node_state *) outage_nodes;

struct outage {
    enum outage_type type;
    outage_nodes nodes; /* each once */
    bool brief;         /* leave out the fixes and the notes, which take further simulations */
};

/* A workload that is or may be left short, or whose recovery Berth cannot judge. */
struct affected_workload {
    struct finding finding; /* `new_pods` are those that it has to replace */
    int64_t missing;        /* in the outcome that was played; 0 if none was */
};

/* A PodDisruptionBudget that keeps pods on a drained node. */
struct blocking_budget {
    const struct disruption_budget *budget;
    int64_t pods;
    const char *message;
};

/* Its steps were simulated together, and make the outage fit. */
struct outage_fix {
    const char *message;
    const char *like; /* the node to add copies of, or NULL */
    int64_t nodes;
};

struct outage_finding {
    enum verdict verdict;
    enum forecast forecast;
    enum cause cause;    /* that of the first reason */
    int64_t pods;        /* that have to leave the nodes */
    text_vector reasons; /* the gravest first */
    text_vector notes;
    VECTOR(struct affected_workload) workloads;
    VECTOR(struct blocking_budget) budgets;
    pod_vector bare_pods; /* no controller would bring them back */
    VECTOR(struct outage_fix) fixes;
};

/* What many outages of one cluster share. It grows in `arena`, which must not be the one for findings. */
struct outage_context *outage_context_new(const struct evidence *evidence, const struct headroom_rules *rules,
                                          struct arena *arena);

struct outage_finding outage_judge(struct outage_context *context, const struct outage *outage,
                                   struct arena *arena);
