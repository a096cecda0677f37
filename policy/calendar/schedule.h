/* Times of day and weekly schedules, as annotations give them, in any letter case and spacing. */
#pragma once

#include "policy/calendar/zone.h"

/* `20:15`, `8:15PM` or `8 pm`, as minutes since midnight. */
bool time_of_day_parse(const char *text, int *minute) MUST_USE;
/* The first moment after `time_ms`, and the last one not after it, at which it is that time of day. */
int64_t daily_next(const struct zone *zone, int minute, int64_t time_ms);
int64_t daily_previous(const struct zone *zone, int minute, int64_t time_ms);

/* RFC 3339, or `02 Jan 06 15:04 -0700` as kube-ns-suspender writes it. */
bool deadline_parse(const char *text, int64_t *time_ms) MUST_USE;
/* The second form, in the zone's local time. It has no seconds, so it rounds up. */
const char *deadline_format_rfc822(struct arena *arena, const struct zone *zone, int64_t time_ms);

struct span {
    unsigned days;  /* on which it begins; bit 0 is Monday */
    int begin, end; /* minutes since that day's midnight; the end may be on the next day */
};
typedef SLICE(struct span) weekly_schedule;

/*
 * `Mon-Fri 08:00-20:00`, or several such: `Mon,Wed 8am-12pm, 13:00-17:00; Sat 22:00-02:00`. Times without
 * days keep the previous span's, or mean every day. Gives NULL, or what is wrong.
 */
const char *schedule_parse(struct arena *arena, const char *text, weekly_schedule *schedule);

/* Spans that touch count as one. A schedule that is always awake has INT64_MIN and INT64_MAX. */
struct period {
    bool awake;
    int64_t since_ms, until_ms; /* it includes the first, and not the second */
};
struct period schedule_period(weekly_schedule schedule, const struct zone *zone, int64_t time_ms);
