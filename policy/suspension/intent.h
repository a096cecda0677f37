/*
 * Whether a namespace should be asleep now, from its annotations and the clock.
 *
 * The latest of a person's change and the schedule's wins. To tell them apart, Berth notes on the namespace
 * the state and the schedule that it last saw, and when: `v1 Suspended 2027-01-05T19:00:00Z 5be1c0a9`.
 */
#pragma once

#include "policy/base/timestamp.h"
#include "policy/calendar/schedule.h"
#include "policy/suspension/rules.h"

/* A daily time that is new to Berth still counts this long after it has passed. */
#define DAILY_CATCH_UP_MS (4 * HOUR_MS)

/* Whole keys. A NULL value removes the annotation. */
typedef VECTOR(struct label) annotation_edits;

struct intent_question {
    const struct suspension_rules *rules;
    label_set annotations;
    struct named_zone zone; /* of intent_zone_name */
    bool found_asleep;      /* a workload is at zero with a count on record */
    int64_t now_ms;
};

struct intent {
    const char *state; /* STATE_RUNNING or STATE_SUSPENDED; NULL when nothing may change */
    bool changed;      /* since Berth's note */
    int64_t noted_ms;  /* the time of that note, or 0 */
    const char *reason;
    annotation_edits edits;
    text_vector complaints;
    int64_t suspend_ms, wake_ms; /* the next of each that is foreseen, or INT64_MAX */
    int64_t next_ms;             /* when the clock alone may change the answer, or INT64_MAX */
};

const char *intent_zone_name(const struct suspension_rules *rules, label_set annotations);
/* The result borrows nothing from the annotations. */
struct intent intent_of(const struct intent_question *question, struct arena *arena);

/* As the deadline's annotation has it under this prefix. */
const char *deadline_format(const struct suspension_rules *rules, const struct zone *zone, int64_t time_ms,
                            struct arena *arena);
