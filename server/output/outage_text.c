/* What `berth simulate` shows to a person: one outage in full, or a table for --each. */
#include "server/output/outage_table.h"

enum { GAP = 2, VERDICT_WIDTH = 9, PODS_WIDTH = 7, FITTING_ROWS_SHOWN = 20 };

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
        terminal_labelled_lines(terminal, VERDICT_WIDTH, "why: ", "why: ", row->reasons);
    }
}

static void add_table(struct terminal *terminal, struct outage_table *table)
{
    size_t fits = table->verdicts[VERDICT_FITS];
    size_t hidden = fits > FITTING_ROWS_SHOWN ? fits - FITTING_ROWS_SHOWN : 0;
    outage_table_sort(table);
    terminal_end_line(terminal);
    add_rows(terminal, table, table->rows.count - hidden);
    if (hidden > 0)
        terminal_wrapf(terminal, STYLE_DIM, 0, "and %zu more that it can spare", hidden);
}

static void add_in_full(struct terminal *terminal, const struct outage_row *row)
{
    terminal_labelled_lines(terminal, GAP, "why: ", "why: ", row->reasons);
    terminal_labelled_lines(terminal, GAP, "fix: ", " or: ", row->fixes);
    terminal_labelled_lines(terminal, GAP, "note: ", "note: ", row->notes);
}

static void end(struct report_output *output)
{
    struct terminal *terminal = &output->terminal;
    struct outage_table *table = output->state;
    terminal_paragraph(terminal, verdict_style(output->report.verdict), GAP, outage_headline(output));
    if (table->headline)
        add_in_full(terminal, table->rows.items);
    else
        add_table(terminal, table);
    terminal_labelled_lines(terminal, 0, "note: ", "note: ", output->report.notes);
    terminal_end_line(terminal);
    terminal_paragraph(terminal, STYLE_DIM, 0, outage_footer(output));
}

const struct report_format OUTAGE_TEXT = {outage_table_begin, .add_outage = outage_table_add, .end = end};
