#include "server/output/reporter.h"

extern const struct report_format CHECK_TEXT, SCAN_TEXT, REPORT_JSON, OUTAGE_TEXT, OUTAGE_JSON;

static const struct reporter REPORTERS[] = {
    {"text", &CHECK_TEXT, &SCAN_TEXT, &OUTAGE_TEXT},
    {"json", &REPORT_JSON, &REPORT_JSON, &OUTAGE_JSON},
};
const char REPORTER_CHOICES[] = "text or json";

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
