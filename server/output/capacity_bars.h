/* How full a node or a group of nodes is, as bars. */
#pragma once

#include "server/output/terminal.h"

struct node_row {
    const char *name, *state; /* `state` is NULL for a node that takes pods */
    int64_t allocatable[CORE_RESOURCES], free[CORE_RESOURCES];
};

struct node_row node_row_of(const struct node_state *state);
void node_row_add(struct node_row *total, const struct node_state *state);
int64_t percent_requested(const struct node_row *row, enum core_resource resource);

/* These two start at that column, and leave the line open. */
void add_bar_titles(struct terminal *terminal, size_t column);
void add_bars(struct terminal *terminal, const struct node_row *row, size_t column);
