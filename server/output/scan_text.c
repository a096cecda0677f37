/* What `berth scan` shows to a person. */
#include <stdlib.h>

#include "server/output/capacity_bars.h"
#include "server/output/scan_table.h"

enum { GAP = 2, VERDICT_WIDTH = 9, PODS_WIDTH = 11, NODES_SHOWN = 20 };

static enum style headline_style(const struct scan_table *table)
{
    const int64_t *counts = table->counts;
    return counts[SCAN_DOWN] + counts[SCAN_STALLS] > 0 ? STYLE_RED
           : table->rows.count > 0                     ? STYLE_YELLOW
                                                       : STYLE_GREEN;
}

static void add_cell(struct terminal *terminal, size_t column, enum style style, const char *text)
{
    terminal_move_to(terminal, column);
    terminal_add(terminal, style, text);
}

static size_t wider(size_t width, const char *text)
{
    size_t needed = terminal_measure(text);
    return needed > width ? needed : width;
}

static void add_titles(struct terminal *terminal, const struct scan_row *first, size_t pods_at)
{
    terminal_end_line(terminal);
    add_cell(terminal, 0, STYLE_DIM, scan_row_lacks_pods(first) ? "NOW" : "RESTART");
    add_cell(terminal, VERDICT_WIDTH, STYLE_DIM, "WORKLOAD");
    add_cell(terminal, pods_at, STYLE_DIM, "AVAILABLE");
    add_cell(terminal, pods_at + PODS_WIDTH, STYLE_DIM, scan_row_lacks_pods(first) ? "RESTART" : "CAUSE");
    terminal_end_line(terminal);
}

static void add_row(struct terminal *terminal, const struct scan_row *row, size_t pods_at)
{
    struct arena *arena = terminal->arena;
    bool lacks_pods = scan_row_lacks_pods(row);
    const char *verdict = verdict_name(row->verdict), *cause = row->cause ? row->cause : "";
    if (lacks_pods)
        add_cell(terminal, 0, row->state == SCAN_DOWN ? STYLE_RED : STYLE_YELLOW,
                 row->state == SCAN_DOWN ? "down" : "short");
    else
        add_cell(terminal, 0, verdict_style(row->verdict), verdict);
    add_cell(terminal, VERDICT_WIDTH, STYLE_BOLD, workload_title(row->workload, arena));
    add_cell(terminal, pods_at, STYLE_PLAIN, scan_row_pods(row, arena));
    add_cell(terminal, pods_at + PODS_WIDTH, STYLE_PLAIN,
             !lacks_pods  ? cause
             : row->cause ? arena_printf(arena, "%s (%s)", verdict, cause)
                          : verdict);
    terminal_end_line(terminal);
    terminal_labelled_lines(terminal, VERDICT_WIDTH, "why: ", "     ", row->reasons);
    terminal_labelled_lines(terminal, VERDICT_WIDTH, "fix: ", " or: ", row->fixes);
    if (!lacks_pods)
        return;
    add_cell(terminal, VERDICT_WIDTH, STYLE_DIM, "see: ");
    terminal_paragraph(terminal, STYLE_PLAIN, terminal->column, scan_row_command(row, arena));
}

/* What lacks pods now has a table of its own, before what only could not restart. */
static void add_workloads(struct terminal *terminal, struct scan_table *table)
{
    scan_table_sort(table);
    size_t width = 0;
    FOR_EACH (row, table->rows)
        width = wider(width, workload_title(row->workload, terminal->arena));
    FOR_EACH (row, table->rows) {
        if (row == table->rows.items || scan_row_lacks_pods(row) != scan_row_lacks_pods(row - 1))
            add_titles(terminal, row, VERDICT_WIDTH + width + GAP);
        add_row(terminal, row, VERDICT_WIDTH + width + GAP);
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
    terminal_paragraph(terminal, headline_style(output->state), 0, scan_headline(output));
    add_workloads(terminal, output->state);
    terminal_end_line(terminal);
    add_nodes(terminal, output->cluster);
    if (output->autoscalers)
        terminal_wrapf(terminal, STYLE_PLAIN, 0, "Autoscalers: %s.", output->autoscalers);
    terminal_end_line(terminal);
    terminal_paragraph(terminal, STYLE_DIM, 0, scan_footer(output));
}

const struct report_format SCAN_TEXT = {scan_table_begin, scan_table_add, .end = end};
