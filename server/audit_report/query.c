#include "server/audit_report/query.h"

#include "policy/model/kind.h"

static bool allows(text_list list, const char *text)
{
    return list.count == 0 || text_listed(list, text);
}

/* The kind before the slash, or NULL. */
static const char *kind_in(const char *workload)
{
    const struct kind_info *kind = &KINDS[kind_spelled(workload)];
    return kind->workload ? kind->name : NULL;
}

bool query_is_workload(const char *text)
{
    const char *slash = strchr(text, '/');
    return !slash || (kind_in(text) && slash[1] && !strchr(slash + 1, '/'));
}

static bool names_workload(const char *workload, const char *kind, const char *name)
{
    const char *slash = strchr(workload, '/');
    return slash ? text_equal(slash + 1, name) && text_equal(kind_in(workload), kind)
                 : text_equal(workload, name);
}

bool query_covers_place(const struct audit_query *query, const char *ns, const char *kind, const char *name)
{
    if (!allows(query->namespaces, ns))
        return false;
    FOR_EACH (workload, query->workloads)
        if (names_workload(*workload, kind, name))
            return true;
    return query->workloads.count == 0;
}

bool query_covers_time(const struct audit_query *query, int64_t time_ms)
{
    return time_ms >= query->since_ms && time_ms < query->until_ms;
}

static bool asks_about_reviews(const struct audit_query *query)
{
    return query->users.count || query->verdicts.count || query->decisions.count || query->uid ||
           query->dry_runs == DRY_RUNS_ONLY;
}

bool query_covers(const struct audit_query *query, const struct joined *write)
{
    const struct audit_record *record = joined_main(write);
    if (!query_covers_time(query, record->time_ms) ||
        !allows(query->outcomes, RESULT_NAMES.items[joined_result(write)]))
        return false;
    if (!write->has_decision)
        return !asks_about_reviews(query);
    bool answer_fits = allows(query->decisions, DECISION_NAMES.items[record->answer]) ||
                       (record->delayed && text_listed(query->decisions, "delayed"));
    return answer_fits && allows(query->users, record->user) &&
           allows(query->verdicts, VERDICT_NAMES.items[record->verdict]) && (!query->uid || record->wanted) &&
           query->dry_runs != (record->dry_run ? DRY_RUNS_NEVER : DRY_RUNS_ONLY);
}

bool query_is_selective(const struct audit_query *query)
{
    return asks_about_reviews(query) || query->workloads.count || query->outcomes.count;
}
