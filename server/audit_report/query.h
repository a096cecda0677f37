/* Which decisions a report covers. */
#pragma once

#include "server/audit_report/join.h"

enum dry_runs { DRY_RUNS_TOO, DRY_RUNS_ONLY, DRY_RUNS_NEVER };

/* An empty list lets everything through. Within a list, any one entry does. */
struct audit_query {
    int64_t since_ms, until_ms; /* from the first, and before the second */
    text_list namespaces, workloads, users, verdicts, decisions, outcomes;
    enum dry_runs dry_runs;
    const char *uid;
    size_t limit; /* of each listing */
};

/*
 * The filters that apply to a single line. The others apply after the join, which needs all lines of a
 * workload.
 */
bool query_covers_place(const struct audit_query *query, const char *ns, const char *kind, const char *name);
bool query_covers_time(const struct audit_query *query, int64_t time_ms);
bool query_covers(const struct audit_query *query, const struct joined *write);

/*
 * Whether it leaves out some of a namespace's rollouts. The rest cannot show that enforcing there is
 * safe.
 */
bool query_is_selective(const struct audit_query *query);

/* NAME, or KIND/NAME as kubectl takes it: deployment/api, deploy/api, statefulsets.apps/db. */
bool query_is_workload(const char *text);
