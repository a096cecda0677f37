#include "server/admission/turn_metrics.h"

#include <stdio.h>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"
#include "server/records/queue_lease.h"

/* Namespaces come and go, so only the first groups that a process meets get a label of their own. */
enum { MOST_GROUPS = 100, LONGEST_NAME = 80, REFRESH_MS = 1000, REFRESH_BYTES = 32 << 20 };
#define OTHER_GROUPS "(other)"
#define CLOCK_SLOTS "(slot)"

static const struct metric OUTCOMES = {.name = "berth_stagger_decisions_total",
                                       .help = "Reviews that stagger decided.",
                                       .type = METRIC_COUNTER,
                                       .labels = {"outcome"}};
static const struct metric DELAYS = {.name = "berth_stagger_delay_seconds",
                                     .help = "The waits that clients were told.",
                                     .type = METRIC_HISTOGRAM,
                                     .labels = {"group"},
                                     .bounds = {1, 5, 15, 30, 60, 120, 600}};
static const struct metric WAITING = {.name = "berth_stagger_waiting",
                                      .help = "Changes that wait for their turn.",
                                      .type = METRIC_GAUGE,
                                      .labels = {"group"}};
static const struct metric RUNNING = {.name = "berth_stagger_running",
                                      .help = "Rollouts that hold a place.",
                                      .type = METRIC_GAUGE,
                                      .labels = {"group"}};

/* The lock guards the count and the time. A name does not change once it is counted. */
static char names[MOST_GROUPS + 1][LONGEST_NAME];
static size_t name_count;
static int64_t next_refresh_ms;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t label_index(const char *group)
{
    pthread_mutex_lock(&lock);
    size_t index = 0;
    while (index < name_count && index < MOST_GROUPS && strncmp(names[index], group, LONGEST_NAME - 1) != 0)
        index++;
    if (index == name_count)
        snprintf(names[name_count++], LONGEST_NAME, "%s", index < MOST_GROUPS ? group : OTHER_GROUPS);
    pthread_mutex_unlock(&lock);
    return index;
}

void turn_metrics_count(const struct decision *decision)
{
    const struct stagger_part *part = &decision->stagger;
    if (!part->group.name && !part->outcome)
        return;
    const char *label = part->group.name ? names[label_index(part->group.name)] : CLOCK_SLOTS;
    if (part->outcome)
        metric_record(&OUTCOMES, LABELS(part->outcome), 1);
    if (decision->retry_after_seconds)
        metric_record(&DELAYS, LABELS(label), (double)decision->retry_after_seconds);
}

static bool refresh_is_due(void)
{
    int64_t now_ms = clock_monotonic_ms();
    pthread_mutex_lock(&lock);
    bool due = name_count > 0 && now_ms >= next_refresh_ms;
    if (due)
        next_refresh_ms = now_ms + REFRESH_MS;
    pthread_mutex_unlock(&lock);
    return due;
}

static void record_lengths(const struct lease_updates *updates, record_vector records)
{
    int64_t waiting[MOST_GROUPS + 1] = {0}, running[MOST_GROUPS + 1] = {0}, now_ms = clock_now_ms();
    FOR_EACH (record, records) {
        size_t index = label_index(record->group.name);
        lease_updates_settle(updates, &record->queue, now_ms);
        waiting[index] += queue_waiting(&record->queue, now_ms);
        running[index] += queue_running(&record->queue, now_ms);
    }
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < name_count; i++) {
        metric_record(&WAITING, LABELS(names[i]), (double)waiting[i]);
        metric_record(&RUNNING, LABELS(names[i]), (double)running[i]);
    }
    pthread_mutex_unlock(&lock);
}

void turn_metrics_refresh(const struct lease_updates *updates)
{
    if (!updates->kube || !refresh_is_due())
        return;
    CLEANUP(arena_free) struct arena arena = {.limit = REFRESH_BYTES};
    struct lease_call call = {
        .kube = updates->kube, .ns = updates->ns, .timeout_ms = REFRESH_MS, .arena = &arena};
    record_vector records = {0};
    struct error error;
    if (queue_lease_list(&call, &records, &error))
        record_lengths(updates, records);
    else
        log_write(LOG_WARNING, "cannot read the stagger queues for the metrics: %s", error.text);
}
