#include "server/output/outage_table.h"

#include <stdlib.h>

enum { LINES_SHOWN = 20, LINES_IN_ROW = 3 };

void outage_table_begin(struct report_output *output)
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

static const char *ending(const struct outage_finding *finding)
{
    if (finding->verdict == VERDICT_FITS)
        return finding->pods ? "fits: every workload gets its pods back" : "fits";
    if (finding->verdict == VERDICT_STALLS)
        return "would stall";
    return finding->forecast == FORECAST_STALLS ? "is at risk, and will probably stall"
           : finding->forecast                  ? "is at risk, but will probably end well"
                                                : "is at risk";
}

static const char *describe(const struct outage_entry *entry, struct arena *arena)
{
    outage_nodes nodes = entry->outage.nodes;
    return arena_printf(
        arena, "The %s of %s, with %lld pod%s to move, %s.", outage_type_name(entry->outage.type),
        nodes.count == 1 ? nodes.items[0]->name : arena_printf(arena, "%zu nodes", nodes.count),
        (long long)entry->finding.pods, plural(entry->finding.pods), ending(&entry->finding));
}

void outage_table_add(struct report_output *output, const struct outage_entry *entry)
{
    struct outage_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    const struct outage_finding *finding = &entry->finding;
    outage_nodes nodes = entry->outage.nodes;
    struct outage_row row = {
        .verdict = finding->verdict,
        .pods = finding->pods,
        .reasons = first_lines(finding->reasons, entry->name ? LINES_IN_ROW : LINES_SHOWN, arena)};
    table->type = entry->outage.type;
    table->verdicts[row.verdict]++;
    if (entry->name) {
        table->of_zones = entry->name != nodes.items[0]->name;
        row.capacity = table->of_zones ? (struct node_row){.name = entry->name} : node_row_of(nodes.items[0]);
        for (size_t at = 0; table->of_zones && at < nodes.count; at++)
            node_row_add(&row.capacity, nodes.items[at]);
    } else {
        table->headline = describe(entry, arena);
        FOR_EACH (fix, finding->fixes)
            APPEND(arena, row.fixes, arena_copy(arena, fix->message));
        row.notes = first_lines(finding->notes, LINES_SHOWN, arena);
    }
    APPEND(arena, table->rows, row);
}

static int worst_first(const void *left, const void *right)
{
    const struct outage_row *a = left, *b = right;
    return a->verdict != b->verdict ? (int)b->verdict - (int)a->verdict
                                    : strverscmp(a->capacity.name, b->capacity.name);
}

void outage_table_sort(struct outage_table *table)
{
    if (table->rows.count > 1)
        qsort(table->rows.items, table->rows.count, sizeof *table->rows.items, worst_first);
}

const char *outage_headline(const struct report_output *output)
{
    const struct outage_table *table = output->state;
    struct arena *arena = output->terminal.arena;
    if (table->headline)
        return table->headline;
    size_t count = table->rows.count, stalls = table->verdicts[VERDICT_STALLS],
           at_risk = table->verdicts[VERDICT_AT_RISK];
    return arena_printf(
        arena, "The cluster %s spare %zu of %zu %s%s, one at a time%s.", stalls ? "cannot" : "can",
        stalls ? stalls : table->verdicts[VERDICT_FITS], count, table->of_zones ? "zone" : "node",
        plural((int64_t)count),
        at_risk ? arena_printf(arena, "; %zu %s at risk", at_risk, at_risk == 1 ? "is" : "are") : "");
}

const char *outage_footer(const struct report_output *output)
{
    bool by_switch = !output->report.ok && output->report.verdict != VERDICT_STALLS;
    return arena_printf(output->terminal.arena, "%sSimulated on %s.",
                        by_switch ? "Refused by a strict switch. " : "", output->source);
}
