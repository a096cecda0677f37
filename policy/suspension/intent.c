#include "policy/suspension/intent.h"

#include <inttypes.h>
#include <stdio.h>

#include "policy/base/hash.h"

#define NEVER INT64_MAX
#define LARGEST_SKEW_MS (5 * MINUTE_MS)

/* What the daily time and the weekly schedule say about this moment. */
struct timetable {
    bool daily, weekly;
    weekly_schedule schedule;
    struct period period;
    int64_t last_daily_ms;
    int64_t sleeps_ms; /* the next time that either suspends */
    const char *digest;
};

struct note {
    bool present, suspended, same_schedule;
    int64_t time_ms;
};

struct reading {
    const struct intent_question *question;
    struct arena *arena;
    int64_t now_ms;
    struct timetable table;
    struct note note;
    int64_t deadline_ms; /* NEVER for none */
    bool bad_deadline;
    struct intent intent;
};

static const char *value_of(const struct reading *reading, const char *key)
{
    return suspension_value(reading->question->rules, reading->question->annotations, key);
}

static void edit(struct reading *reading, const char *key, const char *value)
{
    if (!text_equal(value_of(reading, key), value))
        APPEND(reading->arena, reading->intent.edits,
               {suspension_key(reading->question->rules, key, reading->arena), value});
}

static void complain(struct reading *reading, const char *key, const char *effect, const char *fault)
{
    APPEND(reading->arena, reading->intent.complaints,
           arena_printf(reading->arena, "%s%s is \"%.64s\", so %s: %s", reading->question->rules->prefix, key,
                        value_of(reading, key), effect, fault));
}

static bool reject_schedule(struct reading *reading, const char *key, const char *fault)
{
    if (fault)
        complain(reading, key, "the schedule is off", fault);
    return fault != NULL;
}

/* One bad part turns off all of it: a daily time without its weekly schedule would never wake. */
static void read_timetable(struct reading *reading)
{
    const char *daily = value_of(reading, DAILY_KEY), *awake = value_of(reading, AWAKE_KEY);
    struct named_zone zone = reading->question->zone;
    struct timetable *table = &reading->table;
    int minute = 0;
    *table = (struct timetable){.sleeps_ms = NEVER, .digest = "-"};
    bool bad = daily && !time_of_day_parse(daily, &minute) &&
               reject_schedule(reading, DAILY_KEY, "use a time such as 20:15 or 8:15PM");
    bad |=
        awake && reject_schedule(reading, AWAKE_KEY, schedule_parse(reading->arena, awake, &table->schedule));
    if (zone.fault)
        APPEND(reading->arena, reading->intent.complaints,
               arena_printf(reading->arena, "%s" TIMEZONE_KEY " cannot be used, so the schedule is off: %s",
                            reading->question->rules->prefix, zone.fault));
    if (bad || zone.fault || (!daily && !awake))
        return;
    table->daily = daily != NULL;
    table->weekly = awake != NULL;
    if (daily) {
        table->last_daily_ms = daily_previous(zone.zone, minute, reading->now_ms);
        table->sleeps_ms = daily_next(zone.zone, minute, reading->now_ms);
    }
    if (awake)
        table->period = schedule_period(table->schedule, zone.zone, reading->now_ms);
    if (table->period.awake)
        table->sleeps_ms = min64(table->sleeps_ms, table->period.until_ms);
    const char *zone_name = intent_zone_name(reading->question->rules, reading->question->annotations);
    const char *whole =
        arena_printf(reading->arena, "%s\n%s\n%s", daily ? daily : "", awake ? awake : "", zone_name);
    table->digest = arena_printf(reading->arena, "%08" PRIx32, (uint32_t)hash_text(0, whole));
}

/* Gives the schedule's digest through `digest`. Any other text counts as no note. */
static struct note read_note(const char *text, char digest[static 16])
{
    char state[16], time[32];
    struct note note = {0};
    note.present = text && sscanf(text, "v1 %15s %31s %15s", state, time, digest) == 3 &&
                   timestamp_parse(time, &note.time_ms);
    note.suspended = note.present && text_equal(state, STATE_SUSPENDED);
    return note;
}

static void read_annotations(struct reading *reading)
{
    char digest[16] = "";
    struct note *note = &reading->note;
    *note = read_note(value_of(reading, OBSERVED_KEY), digest);
    /* A leader whose clock is a little behind must not undo what the last one did. */
    if (note->present && note->time_ms - reading->now_ms <= LARGEST_SKEW_MS)
        reading->now_ms = max64(reading->now_ms, note->time_ms);
    read_timetable(reading);
    note->same_schedule =
        note->present && note->time_ms <= reading->now_ms && text_equal(digest, reading->table.digest);

    const char *deadline = value_of(reading, DEADLINE_KEY);
    reading->bad_deadline = deadline && !deadline_parse(deadline, &reading->deadline_ms);
    if (!deadline || reading->bad_deadline)
        reading->deadline_ms = NEVER;
    if (reading->bad_deadline)
        complain(reading, DEADLINE_KEY, "no time suspends the namespace",
                 "use a time such as 2027-01-05T20:15:00Z");
}

/* The span that includes this moment has begun since the note, and no daily time has ended it. */
static bool span_has_begun(const struct reading *reading)
{
    const struct timetable *table = &reading->table;
    bool endless = table->period.since_ms == INT64_MIN;
    return table->period.awake &&
           (endless || !table->daily || table->last_daily_ms <= table->period.since_ms) &&
           (!reading->note.same_schedule || table->period.since_ms > reading->note.time_ms);
}

/* Why the schedule has it asleep, or NULL. */
static const char *off_hours(const struct reading *reading)
{
    const struct timetable *table = &reading->table;
    if (table->weekly && !table->period.awake)
        return "it is outside its waking hours";
    int64_t since_ms =
        reading->note.same_schedule ? reading->note.time_ms : reading->now_ms - DAILY_CATCH_UP_MS;
    if (table->weekly)
        since_ms = max64(since_ms, table->period.since_ms);
    return table->daily && table->last_daily_ms > since_ms ? "its daily time has passed" : NULL;
}

static void set_deadline(struct reading *reading, int64_t time_ms)
{
    const char *text = NULL;
    reading->deadline_ms = NEVER;
    if (time_ms != NEVER) {
        text =
            deadline_format(reading->question->rules, reading->question->zone.zone, time_ms, reading->arena);
        if (!deadline_parse(text, &reading->deadline_ms))
            reading->deadline_ms = time_ms;
    }
    edit(reading, DEADLINE_KEY, text);
}

static void settle_on(struct reading *reading, const char *state, const char *reason)
{
    struct intent *intent = &reading->intent;
    bool was_suspended = reading->note.present ? reading->note.suspended : reading->question->found_asleep;
    intent->state = state;
    intent->reason = reason;
    intent->changed = was_suspended != text_equal(state, STATE_SUSPENDED);
    edit(reading, OBSERVED_KEY,
         arena_printf(reading->arena, "v1 %s %s %s", state, timestamp_format(reading->now_ms).text,
                      reading->table.digest));
}

static void suspend(struct reading *reading, const char *reason)
{
    edit(reading, DESIRED_STATE_KEY, STATE_SUSPENDED);
    set_deadline(reading, NEVER);
    settle_on(reading, STATE_SUSPENDED, reason);
}

static void follow_span(struct reading *reading)
{
    if (reading->deadline_ms <= reading->table.sleeps_ms && reading->deadline_ms != NEVER)
        set_deadline(reading, NEVER);
    if (value_of(reading, DESIRED_STATE_KEY))
        edit(reading, DESIRED_STATE_KEY, STATE_RUNNING);
    settle_on(reading, STATE_RUNNING, "it is within its waking hours");
}

static void wake_by_hand(struct reading *reading)
{
    const struct timetable *table = &reading->table;
    int64_t asleep_ms = reading->note.present ? reading->note.time_ms : reading->now_ms;
    bool own_deadline =
        reading->bad_deadline || (reading->deadline_ms != NEVER && reading->deadline_ms > asleep_ms);
    if (own_deadline && reading->deadline_ms <= reading->now_ms) {
        suspend(reading, "its deadline has passed");
        return;
    }
    int64_t until_ms = reading->now_ms + reading->question->rules->running_ms;
    bool limited = (table->daily || table->weekly) && !(table->period.awake && until_ms <= table->sleeps_ms);
    if (!own_deadline)
        set_deadline(reading, limited ? until_ms : NEVER);
    settle_on(reading, STATE_RUNNING, "it was woken by hand");
}

static void decide_suspended(struct reading *reading)
{
    if (!reading->note.suspended)
        suspend(reading, "it was suspended by hand");
    else if (span_has_begun(reading))
        follow_span(reading);
    else if (!reading->note.same_schedule)
        settle_on(reading, STATE_SUSPENDED, "its schedule has changed");
    else
        reading->intent.state = STATE_SUSPENDED;
}

static void decide_running(struct reading *reading)
{
    const struct note *note = &reading->note;
    const char *asleep = value_of(reading, DEADLINE_KEY) ? NULL : off_hours(reading);
    bool woken = note->present
                     ? note->suspended
                     : reading->question->found_asleep || (asleep && value_of(reading, DESIRED_STATE_KEY));
    if (woken)
        wake_by_hand(reading);
    else if (note->same_schedule && span_has_begun(reading))
        follow_span(reading);
    else if (asleep || reading->deadline_ms <= reading->now_ms)
        suspend(reading, asleep ? asleep : "its deadline has passed");
    else if (!note->same_schedule)
        settle_on(reading, STATE_RUNNING, note->present ? "its schedule has changed" : "it is new to Berth");
    else
        reading->intent.state = STATE_RUNNING;
}

static void look_ahead(struct reading *reading)
{
    const struct timetable *table = &reading->table;
    struct intent *intent = &reading->intent;
    int64_t edge_ms = table->weekly ? table->period.until_ms : NEVER;
    intent->next_ms = min64(edge_ms, table->sleeps_ms);
    if (text_equal(intent->state, STATE_RUNNING)) {
        intent->next_ms = min64(intent->next_ms, reading->deadline_ms);
        if (!reading->bad_deadline)
            intent->suspend_ms = reading->deadline_ms != NEVER ? reading->deadline_ms : table->sleeps_ms;
    } else if (table->period.awake && edge_ms != NEVER) {
        intent->wake_ms = schedule_period(table->schedule, reading->question->zone.zone, edge_ms).until_ms;
    } else {
        intent->wake_ms = edge_ms;
    }
}

struct intent intent_of(const struct intent_question *question, struct arena *arena)
{
    struct reading reading = {question, arena, question->now_ms,
                              .intent = {.suspend_ms = NEVER, .wake_ms = NEVER, .next_ms = NEVER}};
    const char *desired = value_of(&reading, DESIRED_STATE_KEY);
    if (desired && !text_equal(desired, STATE_RUNNING) && !text_equal(desired, STATE_SUSPENDED)) {
        complain(&reading, DESIRED_STATE_KEY, "nothing changes", "use " STATE_RUNNING " or " STATE_SUSPENDED);
        return reading.intent;
    }
    read_annotations(&reading);
    reading.intent.noted_ms = reading.note.present ? reading.note.time_ms : 0;
    if (text_equal(desired, STATE_SUSPENDED))
        decide_suspended(&reading);
    else
        decide_running(&reading);
    if (reading.intent.edits.count) {
        /* It only showed a deadline that its writer kept in memory. */
        edit(&reading, DISPLAYED_DEADLINE_KEY, NULL);
        edit(&reading, RESTORED_KEY, NULL);
    }
    look_ahead(&reading);
    return reading.intent;
}

const char *intent_zone_name(const struct suspension_rules *rules, label_set annotations)
{
    const char *name = suspension_value(rules, annotations, TIMEZONE_KEY);
    return name ? name : rules->timezone;
}

const char *deadline_format(const struct suspension_rules *rules, const struct zone *zone, int64_t time_ms,
                            struct arena *arena)
{
    if (suspension_takes_over(rules))
        return deadline_format_rfc822(arena, zone, time_ms);
    return arena_printf(arena, "%s", timestamp_format(time_ms + SECOND_MS - 1).text);
}
