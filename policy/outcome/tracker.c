#include "policy/outcome/tracker.h"

#include <stdlib.h>

#include "policy/stagger/rollout.h"

/* A simulation can take milliseconds, and the caller holds a lock. */
enum { SIMULATIONS_AT_ONCE = 4, PAUSE_MS = 200 };

struct tracker_update {
    struct rollout_tracker *tracker;
    struct outcome_inputs *inputs;
    bool unsure; /* a workload may have gone unseen */
};

struct tracked_rollout *tracker_add(struct rollout_tracker *tracker, const struct tracked_rollout *tracked)
{
    struct tracked_rollout *kept = table_get(&tracker->rollouts, tracked->uid);
    if (kept)
        return kept;
    kept = malloc(sizeof *kept);
    if (!kept)
        return NULL;
    *kept = *tracked;
    if (table_put(&tracker->rollouts, kept->uid, kept))
        return kept;
    free(kept);
    return NULL;
}

static void tracked_rollout_free(struct tracked_rollout *tracked)
{
    free(tracked->notice);
    free(tracked);
}

void tracker_free(struct rollout_tracker *tracker)
{
    FOR_EACH_ENTRY (entry, &tracker->rollouts)
        tracked_rollout_free(entry->value);
    table_free(&tracker->rollouts);
    *tracker = (struct rollout_tracker){0};
}

/* Reports the outcome, if there is one. A final outcome frees the tracked rollout. */
static void report(struct tracker_update *update, struct tracked_rollout *tracked, struct outcome outcome,
                   const struct workload_event *when)
{
    int64_t duration_ms =
        tracked->began_ms && !when->listed ? max64(0, when->time_ms - tracked->began_ms) : -1;
    struct outcome_event event = {tracked, outcome, when->time_ms, duration_ms};
    if (outcome.type)
        update->inputs->on_outcome(update->inputs->context, &event);
    if (outcome.final)
        tracked_rollout_free(table_remove(&update->tracker->rollouts, tracked->uid));
}

static bool is_handled(const struct rollout_tracker *tracker, const struct workload *workload)
{
    enum kind kind = workload->object.kind;
    return tracker->versioned & KIND_BIT(kind) && workload->version <= tracker->versions[kind];
}

/* Whether a listed workload, of which no earlier version is known, may have a rollout to track. */
static bool is_unhandled(const struct rollout_tracker *tracker, const struct workload *found)
{
    bool changed = tracker->versioned & KIND_BIT(found->object.kind) && !is_handled(tracker, found);
    return changed || (!tracker->whole && !rollout_is_over(found));
}

static void handle_version(struct tracker_update *update, const struct workload *before,
                           const struct workload_event *event)
{
    struct rollout_tracker *tracker = update->tracker;
    const struct workload *after = event->after;
    struct tracked_rollout *tracked = table_get(&tracker->rollouts, after->metadata.uid);
    if (tracked) {
        struct outcome outcome = tracked_rollout_advance(tracked, after, event->time_ms);
        report(update, tracked, outcome, event);
        if (outcome.type != OUTCOME_SUPERSEDED)
            return;
    } else if (!before && event->listed && !is_unhandled(tracker, after)) {
        return;
    }
    if (!rollout_begins(before, after))
        return;
    struct tracked_rollout begun = tracked_rollout_begin(before, after, event->time_ms);
    begun.began_ms = event->listed ? 0 : begun.began_ms;
    tracked = tracker_add(tracker, &begun);
    if (tracked)
        report(update, tracked, tracked_rollout_advance(tracked, after, event->time_ms), event);
}

static void handle_event(struct tracker_update *update, const struct workload_event *event)
{
    const struct workload *before = event->before, *after = event->after;
    if (before && !(after && text_equal(before->metadata.uid, after->metadata.uid))) {
        struct tracked_rollout *tracked = table_get(&update->tracker->rollouts, before->metadata.uid);
        /* It may still exist: losing the permission to read a kind empties the cache too. */
        if (event->listed)
            update->unsure = true;
        else if (tracked)
            report(update, tracked, DELETED_OUTCOME, event);
        before = NULL;
    }
    if (after)
        handle_version(update, before, event);
}

static void handle_listed(struct tracker_update *update, const struct workload *found, int64_t time_ms)
{
    handle_event(update, &(struct workload_event){.after = found, .time_ms = time_ms, .listed = true});
}

/* Notes the uid of each workload whose latest version was among the events. */
static void replay(struct tracker_update *update, const struct event_ring *events, struct table *replayed,
                   int64_t newest[KIND_COUNT])
{
    struct rollout_tracker *tracker = update->tracker;
    uint64_t oldest = event_ring_oldest(events);
    for (uint64_t at = tracker->cursor > oldest ? tracker->cursor : oldest; at < events->total; at++) {
        struct workload_event *event = event_ring_at(events, at);
        const struct workload *before = event->before, *after = event->after;
        if (after)
            newest[after->object.kind] = max64(newest[after->object.kind], after->version);
        if (after && is_handled(tracker, after))
            continue;
        if (before && !table_get(replayed, before->metadata.uid))
            handle_listed(update, before, event->time_ms);
        if (after)
            table_put(replayed, after->metadata.uid, event);
        handle_event(update, event);
    }
}

static void catch_up(struct tracker_update *update, const struct event_ring *events)
{
    struct rollout_tracker *tracker = update->tracker;
    const struct outcome_inputs *inputs = update->inputs;
    struct table replayed = {.arena = inputs->arena};
    int64_t newest[KIND_COUNT] = {0};
    replay(update, events, &replayed, newest);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!KINDS[kind].workload || KINDS[kind].per_node || inputs->evidence->unreadable & KIND_BIT(kind))
            continue;
        FOR_EACH_ENTRY (in_ns, &inputs->evidence->cluster->namespaces) {
            FOR_EACH_ENTRY (entry, &((const struct namespace_index *)in_ns->value)->objects[kind]) {
                const struct workload *found = tracked_workload(entry->value);
                if (found)
                    newest[kind] = max64(newest[kind], found->version);
                if (found && !table_get(&replayed, found->metadata.uid))
                    handle_listed(update, found, inputs->now_ms);
            }
        }
        tracker->versions[kind] = newest[kind];
        tracker->versioned |= KIND_BIT(kind);
    }
    tracker->cursor = events->total;
    tracker->caught_up = tracker->whole = update->unsure = true;
}

static void read_new_events(struct tracker_update *update, const struct event_ring *events)
{
    struct rollout_tracker *tracker = update->tracker;
    for (; tracker->cursor < events->total; tracker->cursor++) {
        const struct workload_event *event = event_ring_at(events, tracker->cursor);
        handle_event(update, event);
        /* A watch brings versions in order, and a list does not. */
        if (event->after && !event->listed) {
            tracker->versions[event->after->object.kind] = event->after->version;
            tracker->versioned |= KIND_BIT(event->after->object.kind);
        }
    }
}

/* Checks that it still exists and is not stalled. Gives the time for its next check. */
static int64_t check_rollout(struct tracker_update *update, struct tracked_rollout *tracked)
{
    struct outcome_inputs *inputs = update->inputs;
    const struct workload *live =
        cluster_find(inputs->evidence->cluster, tracked->kind, tracked->ns, tracked->name);
    if (!live || !text_equal(live->metadata.uid, tracked->uid)) {
        report(update, tracked, DELETED_OUTCOME,
               &(struct workload_event){.time_ms = inputs->now_ms, .listed = true});
        return INT64_MAX;
    }
    if (stall_due_ms(tracked, inputs->rules) <= inputs->now_ms) {
        if (inputs->simulations >= SIMULATIONS_AT_ONCE)
            return inputs->now_ms + PAUSE_MS;
        struct arena_mark mark = arena_mark(inputs->arena);
        report(update, tracked, stall_check(tracked, live, inputs),
               &(struct workload_event){.time_ms = inputs->now_ms});
        arena_rewind(inputs->arena, mark);
    }
    return stall_due_ms(tracked, inputs->rules);
}

static int64_t check_rollouts(struct tracker_update *update)
{
    const struct outcome_inputs *inputs = update->inputs;
    int64_t next_ms = INT64_MAX;
    VECTOR(struct tracked_rollout *) due = {0};
    FOR_EACH_ENTRY (entry, &update->tracker->rollouts) {
        struct tracked_rollout *tracked = entry->value;
        int64_t due_ms = stall_due_ms(tracked, inputs->rules);
        if (inputs->evidence->unreadable & KIND_BIT(tracked->kind))
            continue;
        if (update->unsure || due_ms <= inputs->now_ms)
            APPEND(inputs->arena, due, tracked);
        else
            next_ms = min64(next_ms, due_ms);
    }
    FOR_EACH (tracked, due)
        next_ms = min64(next_ms, check_rollout(update, *tracked));
    return next_ms;
}

int64_t tracker_advance(struct rollout_tracker *tracker, const struct event_ring *events,
                        struct outcome_inputs *inputs)
{
    struct tracker_update update = {tracker, inputs, .unsure = false};
    if (!tracker->caught_up || tracker->cursor < event_ring_oldest(events))
        catch_up(&update, events);
    read_new_events(&update, events);
    return check_rollouts(&update);
}
