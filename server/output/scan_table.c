#include "server/output/scan_table.h"

#include <ctype.h>
#include <stdlib.h>

void scan_table_begin(struct report_output *output)
{
    output->state = NEW(output->terminal.arena, struct scan_table);
}

static enum scan_state state_of(const struct finding *finding)
{
    static const enum scan_state BY_VERDICT[] = {[VERDICT_FITS] = SCAN_FITS,
                                                 [VERDICT_AT_RISK] = SCAN_AT_RISK,
                                                 [VERDICT_UNKNOWN] = SCAN_UNKNOWN,
                                                 [VERDICT_STALLS] = SCAN_STALLS};
    enum availability availability = workload_availability(finding->workload);
    return availability == AVAILABILITY_DOWN    ? SCAN_DOWN
           : availability == AVAILABILITY_SHORT ? SCAN_SHORT
                                                : BY_VERDICT[finding->verdict];
}

void scan_table_add(struct report_output *output, const struct finding *finding)
{
    struct scan_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    struct scan_row row = {finding->workload, state_of(finding), finding->verdict,
                           finding->forecast, table->rows.count, .cause = cause_name(finding->cause)};
    table->counts[row.state]++;
    if (row.state == SCAN_FITS && !finding->refused)
        return;
    FOR_EACH (reason, finding->reasons)
        APPEND(arena, row.reasons, arena_copy(arena, *reason));
    FOR_EACH (fix, finding->fixes)
        APPEND(arena, row.fixes, arena_copy(arena, fix->message));
    APPEND(arena, table->rows, row);
}

static int gravest_first(const void *left, const void *right)
{
    const struct scan_row *a = left, *b = right;
    if (a->state != b->state)
        return (int)a->state - (int)b->state;
    if (a->forecast != b->forecast)
        return forecast_worst(a->forecast, b->forecast) == a->forecast ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

void scan_table_sort(struct scan_table *table)
{
    if (table->rows.count > 0)
        qsort(table->rows.items, table->rows.count, sizeof *table->rows.items, gravest_first);
}

const char *scan_headline(const struct report_output *output)
{
    static const struct {
        enum scan_state state;
        const char *words;
    } OTHERS[] = {{SCAN_AT_RISK, "at risk"},
                  {SCAN_UNKNOWN, "not judged"},
                  {SCAN_SHORT, "already short of pods"},
                  {SCAN_DOWN, "already down"}};
    const int64_t *counts = ((const struct scan_table *)output->state)->counts;
    struct arena *arena = output->terminal.arena;
    if (output->workloads == 0)
        return "No Deployment, StatefulSet or DaemonSet is running.";
    const char *text = arena_printf(arena, "Of %lld workload%s, %lld could restart now and %lld could not",
                                    (long long)output->workloads, plural(output->workloads),
                                    (long long)counts[SCAN_FITS], (long long)counts[SCAN_STALLS]);
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        long long count = counts[OTHERS[i].state];
        if (count > 0)
            text = arena_printf(arena, "%s; %lld %s %s", text, count, count == 1 ? "is" : "are",
                                OTHERS[i].words);
    }
    return arena_printf(arena, "%s.", text);
}

const char *scan_footer(const struct report_output *output)
{
    return arena_printf(output->terminal.arena, "Scanned %s%s on %s.",
                        output->ns ? "namespace " : "all namespaces", output->ns ? output->ns : "",
                        output->source);
}

const char *scan_row_pods(const struct scan_row *row, struct arena *arena)
{
    const struct workload *workload = row->workload;
    return arena_printf(arena, "%d/%d",
                        scan_row_lacks_pods(row) ? workload->status.available : workload->replicas,
                        workload->replicas);
}

const char *scan_row_command(const struct scan_row *row, struct arena *arena)
{
    const struct object *object = &row->workload->object;
    char *kind = arena_copy(arena, KINDS[object->kind].name);
    for (char *at = kind; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return arena_printf(arena, "berth why %s/%s -n %s", kind, object->name, object->ns);
}
