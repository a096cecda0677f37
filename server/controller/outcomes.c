/*
 * Outcomes. The leader follows each rollout, logs what became of it and announces stalls. It keeps its place
 * on a Lease, and every replica's store keeps a journal, so the next leader carries on from there.
 */
#include <stdlib.h>

#include "policy/base/hash.h"
#include "server/audit/outcome_line.h"
#include "server/base/clock.h"
#include "server/base/metrics.h"
#include "server/controller/election.h"
#include "server/controller/event.h"
#include "server/records/logbook_record.h"

#define LOGBOOK_LEASE "berth-rollouts"

enum { SAVES_PER_LEASE = 3, SHORTEST_PAUSE_MS = 100 };

static const struct metric OUTCOMES = {.name = "berth_rollout_outcomes_total",
                                       .help = "Outcome lines. Only the leader counts.",
                                       .type = METRIC_COUNTER,
                                       .labels = {"kind", "outcome"}};
static const struct metric DURATION = {.name = "berth_rollout_duration_seconds",
                                       .help = "How long completed rollouts took.",
                                       .type = METRIC_HISTOGRAM,
                                       .labels = {"kind"},
                                       .bounds = {1, 5, 15, 30, 60, 120, 300, 600, 1800, 3600}};
static const struct metric FOLLOWED = {.name = "berth_rollouts",
                                       .help = "Rollouts that have not ended. Only the leader counts.",
                                       .type = METRIC_GAUGE,
                                       .labels = {"state"}};

struct state {
    struct logbook logbook;
    bool restored, save_failed;
    uint64_t saved_digest;
    int64_t next_save_ms; /* on the monotonic clock */
};

static bool restore(struct pass *pass, struct error *error)
{
    struct state *state = pass->state;
    struct lease lease;
    if (!write_read_lease(pass, LOGBOOK_LEASE, &lease, error))
        return false;
    if (!logbook_record_read(label_value(lease.annotations, LOGBOOK_RECORD_KEY), pass->now_ms,
                             &state->logbook, error))
        log_write(LOG_WARNING, "outcomes: starting Lease " LOGBOOK_LEASE " afresh: %s", error->text);
    state->restored = true;
    return true;
}

static bool store_record(struct pass *pass, const struct buffer *record, struct error *error)
{
    struct lease lease;
    if (record->failed)
        return error_set(error, "out of memory");
    if (!write_read_lease(pass, LOGBOOK_LEASE, &lease, error))
        return false;
    struct label annotation = {LOGBOOK_RECORD_KEY, buffer_text(record)};
    lease.annotations = (label_set){&annotation, 1};
    return write_lease(pass, &lease, error);
}

/* A failure costs only repeated lines after a change of leader, so it does not stop the following. */
static void save(struct pass *pass)
{
    struct state *state = pass->state;
    state->next_save_ms = clock_monotonic_ms() + pass->config->election.lease_ms / SAVES_PER_LEASE;
    CLEANUP(buffer_free) struct buffer record = {0};
    logbook_record_write(&record, &state->logbook);
    uint64_t digest = hash_text(0, buffer_text(&record));
    if (digest == state->saved_digest)
        return;
    struct error error;
    bool saved = store_record(pass, &record, &error);
    if (saved)
        state->saved_digest = digest;
    else if (!state->save_failed)
        log_write(LOG_WARNING, "outcomes: %s", error.text);
    state->save_failed = !saved;
}

/* It saves what earlier passes found, so that their lines have had time to leave the log's queue. */
static bool prepare(struct pass *pass, struct error *error)
{
    struct state *state = pass->state;
    if (!state->restored)
        return restore(pass, error);
    if (state->logbook.caught_up && !pass->setup->dry_run && clock_monotonic_ms() >= state->next_save_ms)
        save(pass);
    return true;
}

static void record(void *context, const struct logbook_entry *entry)
{
    const struct pass *pass = context;
    CLEANUP(buffer_free) struct buffer line = {0};
    outcome_line_write(&line, entry, pass->election ? election_identity(pass->election) : NULL);
    audit_log_add(pass->setup->audit_log, &line);
    const char *kind = KINDS[entry->course->kind].name;
    enum outcome outcome = entry->ruling.outcome;
    metric_record(&OUTCOMES, LABELS(kind, outcome_name(outcome)), 1);
    if (outcome == OUTCOME_COMPLETED && entry->duration_ms >= 0)
        metric_record(&DURATION, LABELS(kind), (double)entry->duration_ms / SECOND_MS);
    if (outcome == OUTCOME_STALLED)
        entry->course->notice = strdup(entry->ruling.explanation);
}

static void plan(struct pass *pass, const struct evidence *evidence)
{
    struct state *state = pass->state;
    struct inquest inquest = {evidence, &pass->config->headroom, pass->config->outcomes, pass->now_ms,
                              .arena = pass->arena};
    int64_t due_ms = logbook_advance(&state->logbook, store_journal(cache_store(pass->setup->cache)),
                                     &inquest, (struct logbook_listener){record, pass});
    pass_again_at(pass, max64(due_ms, clock_now_ms() + SHORTEST_PAUSE_MS));
    if (!pass->setup->dry_run)
        pass_again_in(pass, max64(state->next_save_ms - clock_monotonic_ms(), SHORTEST_PAUSE_MS));
}

static void announce(struct pass *pass, struct course *course)
{
    struct event event = {&KINDS[course->kind], course->ns,       course->name,  course->uid,
                          .warning = true,      "RolloutStalled", course->notice};
    enum write_result result = event_emit(pass, &event);
    if (result == WRITE_POSTPONED || result == WRITE_UNCERTAIN)
        return;
    free(course->notice);
    course->notice = NULL;
}

static void publish(size_t running, size_t stalled, size_t failed)
{
    metric_record(&FOLLOWED, LABELS("running"), (double)running);
    metric_record(&FOLLOWED, LABELS("stalled"), (double)stalled);
    metric_record(&FOLLOWED, LABELS("failed"), (double)failed);
}

static bool act(struct pass *pass, struct error *error)
{
    (void)error;
    struct state *state = pass->state;
    size_t counts[OUTCOME_SUPERSEDED + 1] = {0};
    FOR_EACH_ENTRY (entry, &state->logbook.courses) {
        struct course *course = entry->value;
        counts[course->told]++;
        if (course->notice)
            announce(pass, course);
    }
    publish(counts[OUTCOME_NONE], counts[OUTCOME_STALLED], counts[OUTCOME_FAILED]);
    return true;
}

static void forget(void *state)
{
    logbook_free(&((struct state *)state)->logbook);
    publish(0, 0, 0);
}

const struct reconciler OUTCOMES_RECONCILER = {
    .name = "outcomes",
    .kinds = FOLLOWED_KINDS,
    .state_size = sizeof(struct state),
    .prepare = prepare,
    .plan = plan,
    .act = act,
    .forget = forget,
};
