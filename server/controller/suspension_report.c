#include "server/controller/suspension_report.h"

#include "policy/base/hash.h"
#include "server/base/clock.h"
#include "server/controller/event.h"
#include "server/controller/gauge.h"
#include "server/controller/rate_limiter.h"

static const struct metric NAMESPACES = {.name = "berth_suspension_namespaces",
                                         .help =
                                             "Namespaces that opt in to suspension. Only the leader counts.",
                                         .type = METRIC_GAUGE,
                                         .labels = {"state"}};
static const struct metric ASLEEP = {.name = "berth_suspended_workloads",
                                     .help = "Workloads and CronJobs that Berth will restore.",
                                     .type = METRIC_GAUGE};
static const struct metric PROBLEMS = {.name = "berth_suspension_problems",
                                       .help = "What keeps a namespace from its desired state.",
                                       .type = METRIC_GAUGE,
                                       .labels = {"type"}};
static const struct metric NEWS = {.name = "berth_suspension_events_total",
                                   .help =
                                       "Namespaces that began to suspend or to wake, or woke short of room.",
                                   .type = METRIC_COUNTER,
                                   .labels = {"reason"}};

void report_plan(const struct suspension_plan *plan)
{
    static const char *const TYPES[PROBLEM_TYPES] = {"annotation", "gave-up", "missing-right"};
    PUBLISH_COUNTS(&NAMESPACES, PHASE_NAMES, plan->phases);
    PUBLISH_COUNTS(&PROBLEMS, TYPES, plan->problems);
    metric_record(&ASLEEP, NO_LABELS, (double)plan->asleep);
}

void report_notice(struct pass *pass, const struct namespace_plan *ns, const struct suspension_notice *notice)
{
    int64_t now_ms = clock_monotonic_ms();
    struct backoff_state *backoff =
        rate_limiter_get(pass->limiter, hash_text(hash_text(0, ns->name), notice->message));
    if (backoff->until_ms <= now_ms) {
        backoff->until_ms = now_ms + HOUR_MS;
        log_write(notice->warning ? LOG_WARNING : LOG_INFO, "namespace %s: %s: %s", ns->name, notice->reason,
                  notice->message);
    }
    /* Inside the namespace, where its team may read it. */
    event_emit(pass, &(struct event){&KINDS[KIND_NAMESPACE], ns->name, ns->name, ns->uid, notice->warning,
                                     notice->reason, notice->message, .once_in_ms = HOUR_MS});
}

void report_news(struct pass *pass, const struct namespace_plan *ns)
{
    FOR_EACH (notice, ns->news) {
        metric_record(&NEWS, LABELS(notice->reason), 1);
        report_notice(pass, ns, notice);
    }
}
