/* What `berth scan` shows to a person. */
#pragma once

#include "server/output/terminal.h"

/* All zeroes is an empty table. */
struct scan_table {
    VECTOR(struct scan_row) rows; /* the workloads that do not simply fit */
    int64_t total, verdicts[VERDICT_STALLS + 1];
};

/* Copies what it shows into the arena, so the finding may be discarded. */
void scan_table_add(struct scan_table *table, const struct finding *finding, struct arena *arena);
void scan_text_workloads(struct terminal *terminal, struct scan_table *table);
void scan_text_nodes(struct terminal *terminal, const struct cluster *cluster);
