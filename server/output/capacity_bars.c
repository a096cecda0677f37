#include "server/output/capacity_bars.h"

enum { BAR_CELLS = 12, METER_WIDTH = 32, FULL_PERCENT = 90, BUSY_PERCENT = 75 };

static const enum core_resource METERED[] = {RESOURCE_CPU, RESOURCE_MEMORY};

int64_t percent_requested(const struct node_row *row, enum core_resource resource)
{
    int64_t whole = row->allocatable[resource];
    return whole > 0 ? min64(999, saturate(((__int128)whole - row->free[resource]) * 100 / whole)) : 0;
}

/* Short, and rounded down so that it never promises room that is not there. */
static const char *short_amount(struct arena *arena, enum core_resource resource, int64_t units)
{
    static const char *const SUFFIXES[] = {"Mi", "Gi", "Ti", "Pi"};
    if (resource == RESOURCE_CPU)
        return units < 10000 ? arena_printf(arena, "%lldm", (long long)units)
                             : arena_printf(arena, "%lld", (long long)units / 1000);
    size_t step = 0;
    while (step + 1 < COUNT_OF(SUFFIXES) && units >> (30 + 10 * step) > 0)
        step++;
    long long tenths = (long long)((__int128)units * 10 >> (20 + 10 * step));
    if (tenths >= 1000 || tenths % 10 == 0)
        return arena_printf(arena, "%lld%s", tenths / 10, SUFFIXES[step]);
    return arena_printf(arena, "%lld.%lld%s", tenths / 10, tenths % 10, SUFFIXES[step]);
}

static void add_meter(struct terminal *terminal, const struct node_row *row, enum core_resource resource)
{
    int64_t percent = percent_requested(row, resource);
    int64_t filled = min64(BAR_CELLS, (percent * BAR_CELLS + 50) / 100);
    enum style style = percent >= FULL_PERCENT   ? STYLE_RED
                       : percent >= BUSY_PERCENT ? STYLE_YELLOW
                                                 : STYLE_GREEN;
    for (int64_t cell = 0; cell < BAR_CELLS; cell++) {
        if (cell < filled)
            terminal_add(terminal, style, terminal->unicode ? "█" : "#");
        else
            terminal_add(terminal, STYLE_DIM, terminal->unicode ? "░" : ".");
    }
    terminal_printf(terminal, STYLE_PLAIN, " %3lld%% %6s free", (long long)percent,
                    short_amount(terminal->arena, resource, max64(0, row->free[resource])));
}

struct node_row node_row_of(const struct node_state *state)
{
    const struct node *node = state->node;
    struct node_row row = {state->name, .state = !node->ready     ? "not Ready"
                                                 : node->cordoned ? "cordoned"
                                                                  : NULL};
    memcpy(row.allocatable, node->allocatable.core, sizeof row.allocatable);
    memcpy(row.free, state->free, sizeof row.free);
    return row;
}

void node_row_add(struct node_row *total, const struct node_state *state)
{
    for (size_t i = 0; i < CORE_RESOURCES; i++) {
        total->allocatable[i] = saturating_add(total->allocatable[i], state->node->allocatable.core[i]);
        total->free[i] = saturating_add(total->free[i], max64(0, state->free[i]));
    }
}

void add_bar_titles(struct terminal *terminal, size_t column)
{
    terminal_move_to(terminal, column);
    terminal_add(terminal, STYLE_DIM, "CPU REQUESTED");
    terminal_move_to(terminal, column + METER_WIDTH);
    terminal_add(terminal, STYLE_DIM, "MEMORY REQUESTED");
}

void add_bars(struct terminal *terminal, const struct node_row *row, size_t column)
{
    for (size_t i = 0; i < COUNT_OF(METERED); i++) {
        terminal_move_to(terminal, column + i * METER_WIDTH);
        add_meter(terminal, row, METERED[i]);
    }
    if (row->state)
        terminal_printf(terminal, STYLE_YELLOW, "  %s", row->state);
}
