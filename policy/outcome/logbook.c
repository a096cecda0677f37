#include "policy/outcome/logbook.h"

#include <stdlib.h>

#include "policy/stagger/rollout.h"

/* A simulation can take milliseconds, and the caller holds a lock. */
enum { SIMULATIONS_AT_ONCE = 4, PAUSE_MS = 200 };

struct sitting {
    struct logbook *logbook;
    struct inquest *inquest;
    struct logbook_listener listener;
    bool unsure; /* a workload may have gone unseen */
};

struct course *logbook_add(struct logbook *logbook, const struct course *course)
{
    struct course *kept = table_get(&logbook->courses, course->uid);
    if (kept)
        return kept;
    kept = malloc(sizeof *kept);
    if (!kept)
        return NULL;
    *kept = *course;
    if (table_put(&logbook->courses, kept->uid, kept))
        return kept;
    free(kept);
    return NULL;
}

static void course_free(struct course *course)
{
    free(course->notice);
    free(course);
}

void logbook_free(struct logbook *logbook)
{
    FOR_EACH_ENTRY (entry, &logbook->courses)
        course_free(entry->value);
    table_free(&logbook->courses);
    *logbook = (struct logbook){0};
}

static void tell(struct sitting *sitting, struct course *course, struct ruling ruling,
                 const struct sighting *when)
{
    if (!ruling.outcome)
        return;
    bool timed = course->began_ms && !when->listed;
    struct logbook_entry entry = {course, ruling, when->time_ms,
                                  timed ? max64(0, when->time_ms - course->began_ms) : -1};
    sitting->listener.hear(sitting->listener.context, &entry);
}

/* A final ruling frees the course. */
static void enter(struct sitting *sitting, struct course *course, struct ruling ruling,
                  const struct sighting *when)
{
    tell(sitting, course, ruling, when);
    if (!ruling.final)
        return;
    table_remove(&sitting->logbook->courses, course->uid);
    course_free(course);
}

static bool is_dealt_with(const struct logbook *logbook, const struct workload *workload)
{
    enum kind kind = workload->object.kind;
    return logbook->versioned & KIND_BIT(kind) && workload->version <= logbook->versions[kind];
}

/* For a workload that a list has found, with nothing to compare it to. */
static bool is_news(const struct logbook *logbook, const struct workload *found)
{
    bool changed = logbook->versioned & KIND_BIT(found->object.kind) && !is_dealt_with(logbook, found);
    return changed || (!logbook->whole && !rollout_is_over(found));
}

static void see_version(struct sitting *sitting, const struct workload *before, const struct sighting *seen)
{
    struct logbook *logbook = sitting->logbook;
    const struct workload *after = seen->after;
    struct course *course = table_get(&logbook->courses, after->metadata.uid);
    if (course) {
        struct ruling ruling = course_advance(course, after, seen->time_ms);
        enter(sitting, course, ruling, seen);
        if (ruling.outcome != OUTCOME_SUPERSEDED)
            return;
    } else if (!before && seen->listed && !is_news(logbook, after)) {
        return;
    }
    if (!course_is_needed(before, after))
        return;
    struct course begun = course_begin(before, after, seen->time_ms);
    begun.began_ms = seen->listed ? 0 : begun.began_ms;
    course = logbook_add(logbook, &begun);
    if (course)
        enter(sitting, course, course_advance(course, after, seen->time_ms), seen);
}

static void see(struct sitting *sitting, const struct sighting *seen)
{
    const struct workload *before = seen->before, *after = seen->after;
    if (before && !(after && text_equal(before->metadata.uid, after->metadata.uid))) {
        struct course *course = table_get(&sitting->logbook->courses, before->metadata.uid);
        /* Losing the right to read a kind empties the cache too. */
        if (seen->listed)
            sitting->unsure = true;
        else if (course)
            enter(sitting, course, RULING_DELETED, seen);
        before = NULL;
    }
    if (after)
        see_version(sitting, before, seen);
}

static void see_found(struct sitting *sitting, const struct workload *found, int64_t time_ms)
{
    see(sitting, &(struct sighting){.after = found, .time_ms = time_ms, .listed = true});
}

/* Notes the uid of each workload whose latest version was among the sightings. */
static void replay(struct sitting *sitting, const struct journal *journal, struct table *replayed,
                   int64_t newest[KIND_COUNT])
{
    struct logbook *logbook = sitting->logbook;
    uint64_t oldest = journal_oldest(journal);
    for (uint64_t at = logbook->cursor > oldest ? logbook->cursor : oldest; at < journal->total; at++) {
        struct sighting *seen = journal_at(journal, at);
        const struct workload *before = seen->before, *after = seen->after;
        if (after)
            newest[after->object.kind] = max64(newest[after->object.kind], after->version);
        if (after && is_dealt_with(logbook, after))
            continue;
        if (before && !table_get(replayed, before->metadata.uid))
            see_found(sitting, before, seen->time_ms);
        if (after)
            table_put(replayed, after->metadata.uid, seen);
        see(sitting, seen);
    }
}

static void catch_up(struct sitting *sitting, const struct journal *journal)
{
    struct logbook *logbook = sitting->logbook;
    const struct inquest *inquest = sitting->inquest;
    struct table replayed = {.arena = inquest->arena};
    int64_t newest[KIND_COUNT] = {0};
    replay(sitting, journal, &replayed, newest);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (!(FOLLOWED_KINDS & ~inquest->evidence->unreadable & KIND_BIT(kind)))
            continue;
        FOR_EACH_ENTRY (in_ns, &inquest->evidence->cluster->namespaces) {
            FOR_EACH_ENTRY (entry, &((const struct namespace_index *)in_ns->value)->objects[kind]) {
                const struct workload *found = journal_subject(entry->value);
                if (found)
                    newest[kind] = max64(newest[kind], found->version);
                if (found && !table_get(&replayed, found->metadata.uid))
                    see_found(sitting, found, inquest->now_ms);
            }
        }
        logbook->versions[kind] = newest[kind];
        logbook->versioned |= KIND_BIT(kind);
    }
    logbook->cursor = journal->total;
    logbook->caught_up = logbook->whole = sitting->unsure = true;
}

static void read_on(struct sitting *sitting, const struct journal *journal)
{
    struct logbook *logbook = sitting->logbook;
    for (; logbook->cursor < journal->total; logbook->cursor++) {
        const struct sighting *seen = journal_at(journal, logbook->cursor);
        see(sitting, seen);
        /* A watch brings versions in order, and a list does not. */
        if (seen->after && !seen->listed) {
            logbook->versions[seen->after->object.kind] = seen->after->version;
            logbook->versioned |= KIND_BIT(seen->after->object.kind);
        }
    }
}

/* Gives the time for its next look. */
static int64_t look_at(struct sitting *sitting, struct course *course)
{
    struct inquest *inquest = sitting->inquest;
    const struct workload *live =
        cluster_find(inquest->evidence->cluster, course->kind, course->ns, course->name);
    if (!live || !text_equal(live->metadata.uid, course->uid)) {
        enter(sitting, course, RULING_DELETED,
              &(struct sighting){.time_ms = inquest->now_ms, .listed = true});
        return INT64_MAX;
    }
    if (standstill_due_ms(course, inquest->rules) <= inquest->now_ms) {
        if (inquest->simulations >= SIMULATIONS_AT_ONCE)
            return inquest->now_ms + PAUSE_MS;
        struct arena_mark mark = arena_mark(inquest->arena);
        tell(sitting, course, standstill_look(course, live, inquest),
             &(struct sighting){.time_ms = inquest->now_ms});
        arena_rewind(inquest->arena, mark);
    }
    return standstill_due_ms(course, inquest->rules);
}

static int64_t look_around(struct sitting *sitting)
{
    const struct inquest *inquest = sitting->inquest;
    int64_t next_ms = INT64_MAX;
    VECTOR(struct course *) due = {0};
    FOR_EACH_ENTRY (entry, &sitting->logbook->courses) {
        struct course *course = entry->value;
        int64_t due_ms = standstill_due_ms(course, inquest->rules);
        if (inquest->evidence->unreadable & KIND_BIT(course->kind))
            continue;
        if (sitting->unsure || due_ms <= inquest->now_ms)
            APPEND(inquest->arena, due, course);
        else
            next_ms = min64(next_ms, due_ms);
    }
    FOR_EACH (course, due)
        next_ms = min64(next_ms, look_at(sitting, *course));
    return next_ms;
}

int64_t logbook_advance(struct logbook *logbook, const struct journal *journal, struct inquest *inquest,
                        struct logbook_listener listener)
{
    struct sitting sitting = {logbook, inquest, .listener = listener};
    if (!logbook->caught_up || logbook->cursor < journal_oldest(journal))
        catch_up(&sitting, journal);
    read_on(&sitting, journal);
    return look_around(&sitting);
}
