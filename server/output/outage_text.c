/* What `berth simulate` shows to a person: one outage in full, or a table for --each. */
#include <stdlib.h>

#include "server/output/capacity_bars.h"
#include "server/output/reporter.h"

enum {
    GAP = 2,
    VERDICT_WIDTH = 9,
    PODS_WIDTH = 7,
    FITTING_ROWS_SHOWN = 20,
    LINES_SHOWN = 20,
    LINES_IN_ROW = 3
};

struct outage_row {
    struct node_row capacity;
    enum verdict verdict;
    int64_t pods;
    text_vector reasons;
};

struct outage_table {
    VECTOR(struct outage_row) rows;
    enum outage_type type;
    bool of_zones;
};

static void begin(struct report_output *output)
{
    output->state = NEW(output->terminal.arena, struct outage_table);
}

/* Copies that last until the report is printed. */
static text_vector first_lines(text_vector lines, size_t most, struct arena *arena)
{
    text_vector kept = {0};
    for (size_t i = 0; i < lines.count && i < most; i++)
        APPEND(arena, kept, arena_copy(arena, lines.items[i]));
    if (lines.count > most)
        APPEND(arena, kept, arena_printf(arena, "and %zu more, which -o json lists", lines.count - most));
    return kept;
}

static void add_lines(struct terminal *terminal, size_t indent, const char *label, text_vector lines)
{
    FOR_EACH (line, lines) {
        terminal_move_to(terminal, indent);
        terminal_add(terminal, STYLE_DIM, label);
        terminal_paragraph(terminal, STYLE_PLAIN, terminal->column, *line);
    }
}

static const char *headline(const struct outage_finding *finding)
{
    if (finding->verdict == VERDICT_FITS)
        return finding->pods ? "fits: every workload gets its pods back" : "fits";
    if (finding->verdict == VERDICT_STALLS)
        return "would stall";
    return finding->forecast == FORECAST_STALLS ? "is at risk, and will probably stall"
           : finding->forecast                  ? "is at risk, but will probably end well"
                                                : "is at risk";
}

static void add_in_full(struct terminal *terminal, const struct outage_entry *entry)
{
    const struct outage_finding *finding = &entry->finding;
    struct arena *arena = terminal->arena;
    outage_nodes nodes = entry->outage.nodes;
    terminal_wrapf(terminal, verdict_style(finding->verdict), 2, "The %s of %s, with %lld pod%s to move, %s.",
                   outage_type_name(entry->outage.type),
                   nodes.count == 1 ? nodes.items[0]->name : arena_printf(arena, "%zu nodes", nodes.count),
                   (long long)finding->pods, plural(finding->pods), headline(finding));
    add_lines(terminal, GAP, "why: ", first_lines(finding->reasons, LINES_SHOWN, arena));
    FOR_EACH (fix, finding->fixes)
        add_lines(terminal, GAP, fix == finding->fixes.items ? "fix: " : " or: ",
                  (text_vector){(const char **)&fix->message, 1, 1});
    add_lines(terminal, GAP, "note: ", first_lines(finding->notes, LINES_SHOWN, arena));
}

static void add_outage(struct report_output *output, const struct outage_entry *entry)
{
    struct outage_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    if (!entry->name) {
        add_in_full(&output->terminal, entry);
        return;
    }
    outage_nodes nodes = entry->outage.nodes;
    table->type = entry->outage.type;
    table->of_zones = entry->name != nodes.items[0]->name;
    struct node_row capacity =
        table->of_zones ? (struct node_row){.name = entry->name} : node_row_of(nodes.items[0]);
    for (size_t at = 0; table->of_zones && at < nodes.count; at++)
        node_row_add(&capacity, nodes.items[at]);
    APPEND(arena, table->rows,
           {capacity, entry->finding.verdict, entry->finding.pods,
            first_lines(entry->finding.reasons, LINES_IN_ROW, arena)});
}

static int worst_first(const void *left, const void *right)
{
    const struct outage_row *a = left, *b = right;
    return a->verdict != b->verdict ? (int)b->verdict - (int)a->verdict
                                    : strverscmp(a->capacity.name, b->capacity.name);
}

static void add_rows(struct terminal *terminal, const struct outage_table *table, size_t shown)
{
    int64_t width = (int64_t)strlen("NODE");
    for (size_t i = 0; i < shown; i++)
        width = max64(width, (int64_t)terminal_measure(table->rows.items[i].capacity.name));
    size_t pods_at = VERDICT_WIDTH + (size_t)width + GAP;
    terminal_printf(terminal, STYLE_DIM, "%-*s%s", VERDICT_WIDTH,
                    table->type == OUTAGE_DRAIN ? "DRAIN" : "LOSS", table->of_zones ? "ZONE" : "NODE");
    terminal_move_to(terminal, pods_at);
    terminal_add(terminal, STYLE_DIM, " PODS");
    add_bar_titles(terminal, pods_at + PODS_WIDTH);
    terminal_end_line(terminal);
    for (const struct outage_row *row = table->rows.items; row < table->rows.items + shown; row++) {
        terminal_add(terminal, verdict_style(row->verdict), verdict_name(row->verdict));
        terminal_move_to(terminal, VERDICT_WIDTH);
        terminal_add(terminal, STYLE_BOLD, row->capacity.name);
        terminal_move_to(terminal, pods_at);
        terminal_printf(terminal, STYLE_PLAIN, "%5lld", (long long)row->pods);
        add_bars(terminal, &row->capacity, pods_at + PODS_WIDTH);
        terminal_end_line(terminal);
        add_lines(terminal, VERDICT_WIDTH, "why: ", row->reasons);
    }
}

static void add_table(struct terminal *terminal, struct outage_table *table)
{
    size_t count = table->rows.count, verdicts[VERDICT_STALLS + 1] = {0};
    qsort(table->rows.items, count, sizeof *table->rows.items, worst_first);
    FOR_EACH (row, table->rows)
        verdicts[row->verdict]++;
    size_t stalls = verdicts[VERDICT_STALLS], at_risk = verdicts[VERDICT_AT_RISK],
           fits = verdicts[VERDICT_FITS];
    terminal_printf(terminal, stalls ? STYLE_RED : STYLE_GREEN,
                    "The cluster %s spare %zu of %zu %s%s, one at a time", stalls ? "cannot" : "can",
                    stalls ? stalls : fits, count, table->of_zones ? "zone" : "node", plural((int64_t)count));
    if (at_risk > 0)
        terminal_printf(terminal, STYLE_YELLOW, "; %zu %s at risk", at_risk, at_risk == 1 ? "is" : "are");
    terminal_paragraph(terminal, STYLE_PLAIN, 0, ".");
    terminal_end_line(terminal);
    size_t hidden = fits > FITTING_ROWS_SHOWN ? fits - FITTING_ROWS_SHOWN : 0;
    add_rows(terminal, table, count - hidden);
    if (hidden > 0)
        terminal_wrapf(terminal, STYLE_DIM, 0, "and %zu more that it can spare", hidden);
}

static void end(struct report_output *output)
{
    struct terminal *terminal = &output->terminal;
    struct outage_table *table = output->state;
    const struct report *report = &output->report;
    if (table->rows.count > 0)
        add_table(terminal, table);
    add_lines(terminal, 0, "note: ", report->notes);
    terminal_end_line(terminal);
    if (!report->ok && report->verdict != VERDICT_STALLS)
        terminal_add(terminal, STYLE_BOLD, "Refused by a strict switch. ");
    terminal_wrapf(terminal, STYLE_DIM, 0, "Simulated on %s.", output->source);
}

const struct report_format OUTAGE_TEXT = {.begin = begin, .add_outage = add_outage, .end = end};
