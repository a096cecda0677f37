/*
 * From lines to writes, in three sorted passes: a review meets its event from the API server, the reviews of
 * one write become one, and that meets its rollout's outcome. docs/audit-log.md has the rules.
 */
#pragma once

#include "server/audit_report/entry.h"
#include "server/audit_report/sorter.h"

/* One write as its user saw it, or an outcome whose decision is in none of the logs. */
struct joined {
    struct fact decision, outcome;
    bool has_decision, has_outcome;
    bool recovered; /* it stalled, and completed later */
};

static inline enum ending joined_ending(const struct joined *write)
{
    return write->has_outcome ? (enum ending)write->outcome.ending : ENDING_NONE;
}

static inline const struct fact *joined_lead(const struct joined *write)
{
    return write->has_decision ? &write->decision : &write->outcome;
}

struct join {
    struct audit_summary *summary; /* gets the results */
    struct sorter by_uid, by_write, by_rollout;
    bool has_events;
    int64_t copies;

    /* What the current pass has begun. */
    struct fact open;
    bool is_open;
    int64_t first_ms;
    struct joined rollout;
    bool rollout_ended;
};

struct join join_new(struct audit_summary *summary);
void join_add(struct join *join, const struct entry *entry);
/* Hands everything to the summary. False if a spill file failed. */
bool join_finish(struct join *join) MUST_USE;
void join_free(struct join *join);
