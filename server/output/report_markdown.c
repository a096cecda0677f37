/* `-o markdown` of `check`, `scan` and `simulate`. */
#include "server/output/markdown.h"
#include "server/output/outage_table.h"
#include "server/output/scan_table.h"

/* By rank: the verdicts, and above them whatever is refused. */
enum { RANK_REFUSED = VERDICT_STALLS + 1, RANKS };
struct checked_rows {
    VECTOR(struct markdown_row) by_rank[RANKS];
};

static const char *number(int64_t value, struct arena *arena)
{
    return arena_printf(arena, "%lld", (long long)value);
}

static const char *outlook(enum verdict verdict, enum forecast forecast)
{
    if (verdict != VERDICT_AT_RISK || !forecast)
        return verdict_name(verdict);
    return forecast == FORECAST_STALLS ? "at-risk, will probably stall" : "at-risk, will probably finish";
}

static void begin_check(struct report_output *output)
{
    output->state = NEW(output->terminal.arena, struct checked_rows);
}

/* The findings of `check` last until the report is printed. */
static void add_checked(struct report_output *output, const struct finding *finding)
{
    struct checked_rows *rows = output->state;
    struct arena *arena = output->terminal.arena;
    const char *verdict = outlook(finding->verdict, finding->forecast);
    struct markdown_row row = {workload_title(finding->workload, arena),
                               {finding->refused ? arena_printf(arena, "%s (refused)", verdict) : verdict,
                                number(finding->new_pods, arena), cause_name(finding->cause)},
                               finding->reasons,
                               .notes = finding->notes};
    FOR_EACH (fix, finding->fixes)
        APPEND(arena, row.fixes, fix->message);
    APPEND(arena, rows->by_rank[finding->refused ? RANK_REFUSED : (int)finding->verdict], row);
}

static void end_check(struct report_output *output)
{
    const struct checked_rows *rows = output->state;
    struct arena *arena = output->terminal.arena;
    struct markdown_summary summary = {check_conclusion(&output->report), check_footer(output),
                                       .titles = {"Workload", "Verdict", "New pods", "Cause"}};
    for (size_t rank = RANKS; rank-- > 0;)
        FOR_EACH (row, rows->by_rank[rank])
            APPEND(arena, summary.rows, *row);
    FOR_EACH (reason, output->report.reasons)
        APPEND(arena, summary.notes, *reason);
    FOR_EACH (note, output->report.notes)
        APPEND(arena, summary.notes, *note);
    markdown_write(&output->terminal.text, &summary, arena);
}

static void end_scan(struct report_output *output)
{
    struct scan_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    struct markdown_summary summary = {scan_headline(output),
                                       scan_footer(output),
                                       {"Workload", "Available now", "Restart", "Cause"},
                                       .notes = output->report.notes};
    scan_table_sort(table);
    FOR_EACH (row, table->rows) {
        text_vector notes = {0};
        if (scan_row_lacks_pods(row))
            APPEND(
                arena, notes,
                arena_printf(arena, "it lacks pods now, and `%s` tells why", scan_row_command(row, arena)));
        APPEND(arena, summary.rows,
               {workload_title(row->workload, arena),
                {scan_row_pods(row, arena), outlook(row->verdict, row->forecast), row->cause},
                row->reasons,
                row->fixes,
                notes});
    }
    markdown_write(&output->terminal.text, &summary, arena);
}

static void end_outages(struct report_output *output)
{
    struct outage_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    struct markdown_summary summary = {outage_headline(output),
                                       outage_footer(output),
                                       {table->of_zones ? "Zone" : "Node", "Verdict", "Pods to move"},
                                       .notes = output->report.notes};
    if (table->headline)
        summary.titles[0] = NULL;
    outage_table_sort(table);
    FOR_EACH (row, table->rows)
        APPEND(arena, summary.rows,
               {row->capacity.name,
                {verdict_name(row->verdict), number(row->pods, arena)},
                row->reasons,
                row->fixes,
                row->notes});
    markdown_write(&output->terminal.text, &summary, arena);
}

const struct report_format CHECK_MARKDOWN = {begin_check, add_checked, .end = end_check};
const struct report_format SCAN_MARKDOWN = {scan_table_begin, scan_table_add, .end = end_scan};
const struct report_format OUTAGE_MARKDOWN = {outage_table_begin, .add_outage = outage_table_add,
                                              .end = end_outages};
