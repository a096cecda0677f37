/* Times are milliseconds since the Unix epoch, and durations are milliseconds. */
#pragma once

#include "policy/base/basics.h"

#define SECOND_MS INT64_C(1000)
#define MINUTE_MS (60 * SECOND_MS)
#define HOUR_MS (60 * MINUTE_MS)
#define DAY_MS (24 * HOUR_MS)

struct civil_date {
    int year, month, day;
};

int64_t days_from_date(struct civil_date date);
struct civil_date date_from_days(int64_t days);
bool date_is_valid(struct civil_date date);

/* Rounds toward minus infinity. `divisor` is positive. */
static inline int64_t floor_divide(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

/* 0 for Monday. */
static inline int weekday_of(int64_t days)
{
    return (int)(days + 3 - floor_divide(days + 3, 7) * 7);
}

/* Returned by value, so that `timestamp_format(now).text` can be an argument. */
struct time_text {
    char text[48];
};

/* RFC 3339 in any letter case, with spaces allowed around it and in place of the T. */
bool timestamp_parse(const char *text, int64_t *time_ms) MUST_USE;
/* 2027-01-05T10:30:00Z */
struct time_text timestamp_format(int64_t time_ms);
/* With six fractional digits, as a Lease requires. */
struct time_text timestamp_format_precise(int64_t time_ms);

/* `90s`, `1h30m`, `1.5h`, `250ms`, `2d`, or a bare number of seconds. Never negative; at most 100 years. */
bool duration_parse(const char *text, int64_t *duration_ms) MUST_USE;
/* `1h30m`, `45s`, `250ms`. From one second up, the fraction is dropped. */
struct time_text duration_format(int64_t duration_ms);
