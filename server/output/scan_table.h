/* A scan's findings, sorted and counted for the formats that people read. */
#pragma once

#include "server/output/reporter.h"

/* Each workload counts in exactly one, so the counts add up. The gravest comes first. */
enum scan_state { SCAN_DOWN, SCAN_SHORT, SCAN_STALLS, SCAN_UNKNOWN, SCAN_AT_RISK, SCAN_FITS, SCAN_STATES };

struct scan_row {
    const struct workload *workload;
    enum scan_state state;
    enum verdict verdict; /* of its restart */
    enum forecast forecast;
    size_t arrival;
    const char *cause; /* may be NULL */
    text_vector reasons, fixes;
};

struct scan_table {
    VECTOR(struct scan_row) rows; /* all but the workloads that are whole and simply fit */
    int64_t counts[SCAN_STATES];
};

/* These two are a report_format's `begin` and `add`. Its state is then a struct scan_table. */
void scan_table_begin(struct report_output *output);
void scan_table_add(struct report_output *output, const struct finding *finding);
/* Puts the gravest first. */
void scan_table_sort(struct scan_table *table);

/* "Of 12 workloads, 8 could restart now and 2 could not; 2 are already down." */
const char *scan_headline(const struct report_output *output);
/* "Scanned all namespaces on 12 nodes, from the live cluster." */
const char *scan_footer(const struct report_output *output);
/* "2/3": its available pods, and those that it wants. */
const char *scan_row_pods(const struct scan_row *row, struct arena *arena);
/* For a row that lacks pods now: the command that tells why. */
const char *scan_row_command(const struct scan_row *row, struct arena *arena);

static inline bool scan_row_lacks_pods(const struct scan_row *row)
{
    return row->state <= SCAN_SHORT;
}
