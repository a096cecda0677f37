#include "supply_fixture.h"

struct workload *crowded(int32_t replicas, const char *requests, struct pod_spec **spec)
{
    start_over();
    given.evidence.now_ms = NOW_MS;
    add_zoned_node("fixed", "cpu=1", "east");
    add_pod("other", NULL, "fixed", asking("cpu=900m"));
    *spec = asking(requests);
    return manifest(KIND_DEPLOYMENT, "api", replicas, *spec);
}

const char *answer(const struct workload *desired)
{
    struct finding finding = judged(desired);
    return TEXT("%s %s", outcome(finding), finding.forecast ? forecast_name(finding.forecast) : "none");
}

const char *said(const struct workload *desired)
{
    return text_of(judged(desired));
}
