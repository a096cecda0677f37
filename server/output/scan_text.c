/* What `berth scan` shows to a person. */
#include <stdlib.h>

#include "server/output/capacity_bars.h"
#include "server/output/reporter.h"

enum { GAP = 2, VERDICT_WIDTH = 9, NODES_SHOWN = 20 };

struct scan_row {
    const struct workload *workload;
    enum verdict verdict;
    enum forecast forecast;
    size_t arrival;
    const char *cause;
    text_vector reasons, fixes;
};

struct scan_table {
    VECTOR(struct scan_row) rows; /* the workloads that do not simply fit */
    int64_t verdicts[VERDICT_STALLS + 1];
};

static void begin(struct report_output *output)
{
    output->state = NEW(output->terminal.arena, struct scan_table);
}

static void add_finding(struct report_output *output, const struct finding *finding)
{
    struct scan_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    table->verdicts[finding->verdict]++;
    if (finding->verdict == VERDICT_FITS && !finding->refused)
        return;
    struct scan_row row = {finding->workload, finding->verdict, finding->forecast, table->rows.count,
                           .cause = cause_name(finding->cause)};
    FOR_EACH (reason, finding->reasons)
        APPEND(arena, row.reasons, arena_copy(arena, *reason));
    FOR_EACH (fix, finding->fixes)
        APPEND(arena, row.fixes, arena_copy(arena, fix->message));
    APPEND(arena, table->rows, row);
}

static int worst_first(const void *left, const void *right)
{
    const struct scan_row *a = left, *b = right;
    if (a->verdict != b->verdict)
        return (int)b->verdict - (int)a->verdict;
    if (a->forecast != b->forecast)
        return forecast_worst(a->forecast, b->forecast) == a->forecast ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

static void add_headline(struct terminal *terminal, const struct scan_table *table, long long total)
{
    long long stalls = table->verdicts[VERDICT_STALLS];
    long long at_risk = table->verdicts[VERDICT_AT_RISK], unknown = table->verdicts[VERDICT_UNKNOWN];
    if (total == 0)
        terminal_add(terminal, STYLE_BOLD, "No Deployment or StatefulSet is running");
    else if (stalls > 0)
        terminal_printf(terminal, STYLE_RED, "%lld of %lld workload%s could not restart now", stalls, total,
                        plural(total));
    else
        terminal_printf(terminal, STYLE_GREEN, "%lld of %lld workload%s could restart now",
                        total - at_risk - unknown, total, plural(total));
    if (at_risk > 0)
        terminal_printf(terminal, STYLE_YELLOW, "; %lld %s at risk", at_risk, at_risk == 1 ? "is" : "are");
    if (unknown > 0)
        terminal_printf(terminal, STYLE_YELLOW, "; %lld could not be judged", unknown);
    terminal_paragraph(terminal, STYLE_PLAIN, 0, ".");
}

static void add_cell(struct terminal *terminal, size_t column, enum style style, const char *text)
{
    terminal_move_to(terminal, column);
    terminal_add(terminal, style, text);
}

static void add_details(struct terminal *terminal, const char *first_label, const char *next_label,
                        text_vector lines)
{
    FOR_EACH (line, lines) {
        add_cell(terminal, VERDICT_WIDTH, STYLE_DIM, line == lines.items ? first_label : next_label);
        terminal_paragraph(terminal, STYLE_PLAIN, terminal->column, *line);
    }
}

static const char *workload_label(struct arena *arena, const struct workload *workload)
{
    return arena_printf(arena, "%s %s/%s", KINDS[workload->object.kind].name, workload->object.ns,
                        workload->object.name);
}

static size_t wider(size_t width, const char *text)
{
    size_t needed = terminal_measure(text);
    return needed > width ? needed : width;
}

static void add_workloads(struct terminal *terminal, struct scan_table *table)
{
    if (table->rows.count == 0)
        return;
    qsort(table->rows.items, table->rows.count, sizeof *table->rows.items, worst_first);
    size_t width = 0;
    FOR_EACH (row, table->rows)
        width = wider(width, workload_label(terminal->arena, row->workload));
    size_t pods_at = VERDICT_WIDTH + width + GAP, cause_at = pods_at + strlen("PODS") + GAP;

    terminal_end_line(terminal);
    add_cell(terminal, 0, STYLE_DIM, "RESTART");
    add_cell(terminal, VERDICT_WIDTH, STYLE_DIM, "WORKLOAD");
    add_cell(terminal, pods_at, STYLE_DIM, "PODS");
    add_cell(terminal, cause_at, STYLE_DIM, "CAUSE");
    FOR_EACH (row, table->rows) {
        terminal_end_line(terminal);
        add_cell(terminal, 0, verdict_style(row->verdict), verdict_name(row->verdict));
        add_cell(terminal, VERDICT_WIDTH, STYLE_BOLD, workload_label(terminal->arena, row->workload));
        add_cell(terminal, pods_at, STYLE_PLAIN,
                 arena_printf(terminal->arena, "%4d  %s", row->workload->replicas, row->cause));
        terminal_end_line(terminal);
        add_details(terminal, "why: ", "     ", row->reasons);
        add_details(terminal, "fix: ", " or: ", row->fixes);
    }
}

static int fullest_first(const void *left, const void *right)
{
    const struct node_row *a = left, *b = right;
    int64_t first = max64(percent_requested(a, RESOURCE_CPU), percent_requested(a, RESOURCE_MEMORY));
    int64_t second = max64(percent_requested(b, RESOURCE_CPU), percent_requested(b, RESOURCE_MEMORY));
    return first != second ? (int)(second - first) : strverscmp(a->name, b->name);
}

static void add_node(struct terminal *terminal, const struct node_row *row, enum style style,
                     size_t meters_at)
{
    terminal_add(terminal, style, row->name);
    add_bars(terminal, row, meters_at);
    terminal_end_line(terminal);
}

static void add_nodes(struct terminal *terminal, const struct cluster *cluster)
{
    size_t count = cluster->nodes.count, shown = count < NODES_SHOWN ? count : NODES_SHOWN;
    struct node_row *rows = NEW_ARRAY(terminal->arena, struct node_row, count);
    struct node_row usable = {.name = "usable nodes"};
    for (size_t i = 0; i < count; i++) {
        rows[i] = node_row_of(cluster->nodes.items[i]);
        if (!rows[i].state)
            node_row_add(&usable, cluster->nodes.items[i]);
    }
    qsort(rows, count, sizeof *rows, fullest_first);
    size_t width = terminal_measure(count > 1 ? usable.name : "NODE");
    for (size_t i = 0; i < shown; i++)
        width = wider(width, rows[i].name);

    add_cell(terminal, 0, STYLE_DIM, "NODE");
    add_bar_titles(terminal, width + GAP);
    terminal_end_line(terminal);
    for (size_t i = 0; i < shown; i++)
        add_node(terminal, &rows[i], STYLE_PLAIN, width + GAP);
    if (shown < count)
        terminal_wrapf(terminal, STYLE_DIM, 0, "and %zu more, none fuller than these", count - shown);
    if (count > 1)
        add_node(terminal, &usable, STYLE_BOLD, width + GAP);
}

static void end(struct report_output *output)
{
    struct terminal *terminal = &output->terminal;
    add_headline(terminal, output->state, output->workloads);
    add_workloads(terminal, output->state);
    terminal_end_line(terminal);
    add_nodes(terminal, output->cluster);
    if (output->autoscalers)
        terminal_wrapf(terminal, STYLE_PLAIN, 0, "Autoscalers: %s.", output->autoscalers);
    terminal_end_line(terminal);
    const char *scope =
        output->ns ? arena_printf(terminal->arena, "namespace %s", output->ns) : "all namespaces";
    terminal_wrapf(terminal, STYLE_DIM, 0, "Scanned %s on %s.", scope, output->source);
}

const struct report_format SCAN_TEXT = {begin, add_finding, .end = end};
