/*
 * The output formats of `check`, `scan` and `simulate`. To add one, define its report_format in a file of its
 * own, and give it a row in reporter.c.
 */
#pragma once

#include "policy/outage/outage.h"
#include "server/codec/report.h"
#include "server/output/terminal.h"

/* A report while it is written. */
struct report_output {
    struct terminal terminal; /* its text is printed at the end, and its arena lasts until then */
    const struct report_format *format;
    void *state; /* the format's own */
    const struct cluster *cluster;
    const char *source;      /* "12 nodes, from the live cluster" */
    const char *ns;          /* the one that was scanned, or NULL */
    const char *autoscalers; /* what a scan found, or NULL */
    int64_t workloads;       /* how many findings were added */
    bool refused;            /* any of them is */
    struct report report;    /* complete only when `end` is called */
};

/* A drain or a loss, as `simulate` reports it. */
struct outage_entry {
    struct outage outage;
    const char *name; /* under --each, the node's or the zone's; else NULL */
    struct outage_finding finding;
};

struct report_format {
    void (*begin)(struct report_output *output); /* optional */
    /* Once for each workload. The finding may be gone after the call, but not its workload. */
    void (*add)(struct report_output *output, const struct finding *finding);
    void (*end)(struct report_output *output);
    /* For `simulate`, in place of `add`. Only the entry's name and nodes last beyond the call. */
    void (*add_outage)(struct report_output *output, const struct outage_entry *entry);
};

struct reporter {
    const char *name; /* as -o takes it */
    const struct report_format *check, *scan, *simulate;
};
/* NULL if there is none. */
const struct reporter *reporter_named(const char *name);
/* Their names, for the help. */
extern const char REPORTER_CHOICES[];

/* Passes a finding to the format, and counts it in the report's verdict and forecast. */
void reporter_add(struct report_output *output, const struct finding *finding);

/* "Deployment shop/api" */
const char *workload_title(const struct workload *workload, struct arena *arena);
/* For `check`: "Go ahead" or "Would stall", and "Judged 3 workloads on 12 nodes, from the live cluster." */
const char *check_conclusion(const struct report *report);
const char *check_footer(const struct report_output *output);
