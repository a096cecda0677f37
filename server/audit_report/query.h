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

/* What can be asked of a single line. The rest waits for the join, which must see all of a workload's lines.
 */
bool query_covers_place(const struct audit_query *query, const char *ns, const char *kind, const char *name);
bool query_covers_time(const struct audit_query *query, int64_t time_ms);
bool query_covers(const struct audit_query *query, const struct joined *write);

/* Whether it picks among a namespace's rollouts, so that those left prove nothing about the namespace. */
bool query_is_selective(const struct audit_query *query);

/* NAME, or KIND/NAME as kubectl takes it: deployment/api, deploy/api, statefulsets.apps/db. */
bool query_is_workload(const char *text);
