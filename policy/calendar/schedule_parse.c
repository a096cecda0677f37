#include <strings.h>

#include "policy/base/timestamp.h"
#include "policy/calendar/scanner.h"
#include "policy/calendar/schedule.h"

enum { DAY_MINUTES = 24 * 60, EVERY_DAY = 0x7f, MOST_SPANS = 64 };

static const char *const DAYS[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                   "Friday", "Saturday", "Sunday"};
static const char *const MONTHS[] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};

/* A name, or at least its first three letters. Gives its place in the list, or -1. */
static int scan_name(const char **text, const char *const *names, int count)
{
    scan_spaces(text);
    size_t length = count_letters(*text);
    for (int i = 0; length >= 3 && i < count; i++)
        if (strncasecmp(*text, names[i], length) == 0) {
            *text += length;
            return i;
        }
    return -1;
}

static bool scan_mark(const char **text, const char *mark)
{
    scan_spaces(text);
    bool found = strncasecmp(*text, mark, strlen(mark)) == 0;
    *text += found ? strlen(mark) : 0;
    return found;
}

static bool scan_dash(const char **text)
{
    return scan_mark(text, "-") || scan_mark(text, "\u2013");
}

static bool scan_spaced_number(const char **text, int low, int high, int *number)
{
    scan_spaces(text);
    return scan_number(text, low, high, number);
}

static bool scan_minutes(const char **text, int *minutes)
{
    scan_spaces(text);
    return strspn(*text, "0123456789") == 2 && scan_number(text, 0, 59, minutes);
}

/* Up to 24:00. A bare hour could be morning or evening, so it is no time. */
static bool scan_time(const char **text, int *minute)
{
    int hours, minutes = 0;
    if (!scan_spaced_number(text, 0, 24, &hours))
        return false;
    bool has_minutes = scan_mark(text, ":");
    if (has_minutes && !scan_minutes(text, &minutes))
        return false;
    bool morning = scan_mark(text, "am"), evening = !morning && scan_mark(text, "pm");
    if (morning || evening) {
        *minute = (hours % 12 + (evening ? 12 : 0)) * 60 + minutes;
        return hours >= 1 && hours <= 12;
    }
    *minute = hours * 60 + minutes;
    return has_minutes && *minute <= DAY_MINUTES;
}

static bool at_end(const char *text)
{
    scan_spaces(&text);
    return !*text;
}

bool time_of_day_parse(const char *text, int *minute)
{
    if (!scan_time(&text, minute))
        return false;
    *minute %= DAY_MINUTES;
    return at_end(text);
}

static bool rfc822_parse(const char *text, int64_t *time_ms)
{
    struct civil_date date;
    int minute, offset;
    if (!scan_spaced_number(&text, 1, 31, &date.day))
        return false;
    date.month = 1 + scan_name(&text, MONTHS, 12);
    if (date.month == 0 || !scan_spaced_number(&text, 0, 9999, &date.year) || !scan_time(&text, &minute))
        return false;
    date.year += date.year >= 100 ? 0 : date.year >= 69 ? 1900 : 2000;
    bool west = scan_mark(&text, "-");
    if ((!west && !scan_mark(&text, "+")) || strspn(text, "0123456789") != 4 ||
        !scan_number(&text, 0, 2359, &offset) || offset % 100 > 59 || !at_end(text) || !date_is_valid(date))
        return false;
    *time_ms = days_from_date(date) * DAY_MS +
               (minute + (west ? 1 : -1) * (offset / 100 * 60 + offset % 100)) * MINUTE_MS;
    return true;
}

bool deadline_parse(const char *text, int64_t *time_ms)
{
    return timestamp_parse(text, time_ms) || rfc822_parse(text, time_ms);
}

const char *deadline_format_rfc822(struct arena *arena, const struct zone *zone, int64_t time_ms)
{
    int64_t rounded = floor_divide(time_ms + MINUTE_MS - 1, MINUTE_MS) * MINUTE_MS;
    int offset = (int)((zone_local_time(zone, rounded) - rounded) / MINUTE_MS),
        size = offset < 0 ? -offset : offset;
    int64_t local = rounded + offset * MINUTE_MS, days = floor_divide(local, DAY_MS);
    int minute = (int)((local - days * DAY_MS) / MINUTE_MS);
    struct civil_date date = date_from_days(days);
    return arena_printf(arena, "%02d %.3s %02d %02d:%02d %c%02d%02d", date.day, MONTHS[date.month - 1],
                        date.year % 100, minute / 60, minute % 60, offset < 0 ? '-' : '+', size / 60,
                        size % 60);
}

/* Leaves `*days` alone if the text names none. */
static bool scan_days(const char **text, unsigned *days)
{
    unsigned named = 0;
    for (int first; (first = scan_name(text, DAYS, 7)) >= 0; scan_mark(text, ",")) {
        int last = scan_dash(text) ? scan_name(text, DAYS, 7) : first;
        if (last < 0)
            return false;
        for (named |= 1U << last; first != last; first = (first + 1) % 7)
            named |= 1U << first;
    }
    *days = named ? named : *days;
    return count_letters(*text) == 0;
}

static const char *complain(struct arena *arena, const char *expected, const char *text)
{
    scan_spaces(&text);
    return *text ? arena_printf(arena, "expected %s at \"%.40s\"", expected, text)
                 : arena_printf(arena, "expected %s at the end", expected);
}

const char *schedule_parse(struct arena *arena, const char *text, weekly_schedule *schedule)
{
    VECTOR(struct span) spans = {0};
    struct span span = {.days = EVERY_DAY};
    do {
        if (!scan_days(&text, &span.days))
            return complain(arena, "a day such as Mon", text);
        const char *times = text;
        if (!scan_time(&text, &span.begin) || span.begin == DAY_MINUTES || !scan_dash(&text) ||
            !scan_time(&text, &span.end))
            return complain(arena, "times such as 08:00-20:00", times);
        if (span.begin == span.end)
            return "a span ends when it begins: write a whole day as 00:00-24:00";
        if (spans.count == MOST_SPANS)
            return arena_printf(arena, "it has more than %d spans", MOST_SPANS);
        span.end += span.end < span.begin ? DAY_MINUTES : 0;
        APPEND(arena, spans, span);
        text += strspn(text, ",; \t\r\n");
    } while (*text);
    BORROW(*schedule, spans);
    return NULL;
}
