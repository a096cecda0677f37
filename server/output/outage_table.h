/* The outages of `berth simulate`, sorted and summed up for the formats that people read. */
#pragma once

#include "server/output/capacity_bars.h"
#include "server/output/reporter.h"

struct outage_row {
    struct node_row capacity; /* only under --each */
    enum verdict verdict;
    int64_t pods;
    text_vector reasons, fixes, notes; /* the first few */
};

struct outage_table {
    VECTOR(struct outage_row) rows;
    enum outage_type type;
    const char *headline; /* set for a single outage, which is then the only row */
    bool of_zones;
    size_t verdicts[VERDICT_STALLS + 1];
};

/* These two are a report_format's `begin` and `add_outage`. Its state is then a struct outage_table. */
void outage_table_begin(struct report_output *output);
void outage_table_add(struct report_output *output, const struct outage_entry *entry);
/* Puts the worst first. */
void outage_table_sort(struct outage_table *table);

const char *outage_headline(const struct report_output *output);
/* "Simulated on 12 nodes, from the live cluster." */
const char *outage_footer(const struct report_output *output);
