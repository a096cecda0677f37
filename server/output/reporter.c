#include "server/output/reporter.h"

extern const struct report_format CHECK_TEXT, SCAN_TEXT, REPORT_JSON, OUTAGE_TEXT, OUTAGE_JSON,
    CHECK_MARKDOWN, SCAN_MARKDOWN, OUTAGE_MARKDOWN;

static const struct reporter REPORTERS[] = {
    {"text", &CHECK_TEXT, &SCAN_TEXT, &OUTAGE_TEXT},
    {"json", &REPORT_JSON, &REPORT_JSON, &OUTAGE_JSON},
    {"markdown", &CHECK_MARKDOWN, &SCAN_MARKDOWN, &OUTAGE_MARKDOWN},
};
const char REPORTER_CHOICES[] = "text, json or markdown";

const struct reporter *reporter_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(REPORTERS); i++)
        if (text_equal(REPORTERS[i].name, name))
            return &REPORTERS[i];
    return NULL;
}

void reporter_add(struct report_output *output, const struct finding *finding)
{
    struct report *report = &output->report;
    report->verdict = finding->verdict > report->verdict ? finding->verdict : report->verdict;
    report->forecast = forecast_worst(report->forecast, finding->forecast);
    output->refused |= finding->refused;
    output->workloads++;
    output->format->add(output, finding);
}

const char *workload_title(const struct workload *workload, struct arena *arena)
{
    return arena_printf(arena, "%s %s/%s", workload_kind_name(workload), workload->object.ns,
                        workload->object.name);
}

const char *check_conclusion(const struct report *report)
{
    if (report->as_webhook)
        return report->ok ? "The webhook would admit it" : "The webhook would refuse it";
    if (report->verdict == VERDICT_UNKNOWN)
        return "No usable evidence";
    if (report->verdict == VERDICT_STALLS)
        return "Would stall";
    if (!report->ok)
        return "Refused by a strict switch";
    return report->verdict == VERDICT_AT_RISK ? "Go ahead, at risk" : "Go ahead";
}

const char *check_footer(const struct report_output *output)
{
    const char *operation = output->report.operation;
    return arena_printf(output->terminal.arena, "Judged %lld workload%s%s%s on %s.",
                        (long long)output->workloads, plural(output->workloads), operation ? " as an " : "",
                        operation ? operation : "", output->source);
}
