/*
 * A namespace's Deployments, StatefulSets and CronJobs, and the next write that each needs.
 *
 * Each write holds only for the version that it was planned from, and leaves a state from which the next can
 * be planned. So neither a lagging cache nor a leader that dies between two writes can lose a count.
 */
#pragma once

#include "policy/cluster/cluster.h"
#include "policy/stagger/pace.h"
#include "policy/suspension/intent.h"

/* Berth gives up on what is up again after this many rounds, each within this time of the last. */
enum { MOST_ROUNDS = 5 };
#define ROUND_GAP_MS (15 * MINUTE_MS)

/* The kinds that sleep, in the order of waking: what keeps data comes before what uses it. */
static const enum kind MEMBER_KINDS[] = {KIND_STATEFUL_SET, KIND_DEPLOYMENT, KIND_CRON_JOB};

struct member {
    const struct object *object;
    const struct metadata *metadata;
    int32_t level;      /* its replicas; for a CronJob 1, or 0 when it is suspended */
    const char *record; /* originalReplicas or a CronJob's mark, or NULL */
    int32_t recorded;   /* the level that the record gives; 0 for none, and -1 if it is malformed */
    bool gave_up;
    /* A rollback or an old manifest brought these back from an earlier sleep. They count as absent. */
    bool stale_record, stale_gave_up;
    uint64_t template_digest;
};
typedef VECTOR(struct member) member_vector;

/* In the order of waking: StatefulSets, Deployments, then CronJobs, each by name. */
member_vector members_of(const struct suspension_rules *rules, const struct cluster *cluster, const char *ns,
                         struct arena *arena);

static inline bool member_is_asleep(const struct member *member)
{
    return member->level == 0 && member->recorded > 0;
}

/* What the leader remembers of a member from pass to pass. */
struct history {
    uint64_t id, template_digest;
    int32_t recorded, rounds;
    int64_t round_ms;
    bool parked; /* at zero, with nothing to restore */
};
uint64_t history_id(const struct member *member);

enum step_type {
    STEP_NONE,
    STEP_NOTE, /* on the namespace */
    STEP_RECORD,
    STEP_SLEEP,
    STEP_DISOWN,
    STEP_GIVE_UP,
    STEP_WAKE,
    STEP_FORGET,
    STEP_TYPES,
};

/* One write. It keeps no pointer into the cluster. */
struct step {
    enum step_type type;
    struct object object;
    const char *version, *reason;
    annotation_edits edits;
    int32_t level;            /* for STEP_SLEEP and STEP_WAKE */
    uint32_t own_entries;     /* of managedFields, to remove */
    size_t history_at;        /* in the plan's histories, for STEP_SLEEP and STEP_GIVE_UP */
    struct paced_start start; /* its group is NULL unless one paces this STEP_WAKE */
};

struct member_question {
    const struct suspension_rules *rules;
    bool suspended;
    int64_t now_ms;
};

struct step step_on(enum step_type type, const struct object *object, const struct metadata *metadata,
                    const char *reason, struct arena *arena);
/* Also brings the history up to date. */
struct step member_step(const struct member_question *question, const struct member *member,
                        struct history *history, struct arena *arena);
/* Puts a level on record. For a CronJob, that is the mark. */
struct step member_record(const struct suspension_rules *rules, const struct member *member, int32_t level,
                          const char *reason, struct arena *arena);
/* For a step that has been stored. */
void history_count(struct history *history, const struct step *step, int64_t now_ms);
