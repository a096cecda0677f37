#include "policy/base/timestamp.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

static bool is_leap(int year)
{
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int days_in_month(int year, int month)
{
    static const int DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return DAYS[month - 1] + (month == 2 && is_leap(year));
}

bool date_is_valid(struct civil_date date)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           date.day <= days_in_month(date.year, date.month);
}

static int64_t leap_days_before(int64_t year)
{
    return floor_divide(year - 1, 4) - floor_divide(year - 1, 100) + floor_divide(year - 1, 400);
}

int64_t days_from_date(struct civil_date date)
{
    int64_t days = 365 * ((int64_t)date.year - 1970) + leap_days_before(date.year) - leap_days_before(1970);
    for (int month = 1; month < date.month; month++)
        days += days_in_month(date.year, month);
    return days + date.day - 1;
}

struct civil_date date_from_days(int64_t days)
{
    const int64_t days_in_400_years = 146097;
    struct civil_date date = {(int)(1971 + floor_divide(days * 400, days_in_400_years)), 1, 1};
    while (days_from_date(date) > days)
        date.year--;
    int left = (int)(days - days_from_date(date));
    for (; date.month < 12 && left >= days_in_month(date.year, date.month); date.month++)
        left -= days_in_month(date.year, date.month);
    date.day += left;
    return date;
}

/* Reads exactly `digits` digits, then one of `separators` if any are given. */
static bool read_field(const char **at, int digits, const char *separators, int *value)
{
    for (*value = 0; digits > 0; digits--, ++*at) {
        if (!isdigit((unsigned char)**at))
            return false;
        *value = 10 * *value + (**at - '0');
    }
    return !separators || (**at && strchr(separators, *(*at)++));
}

/* Reads an optional `.digits` as that fraction of `unit`. */
static int64_t read_fraction(const char **at, int64_t unit)
{
    int64_t numerator = 0, denominator = 1;
    if (**at != '.' || !isdigit((unsigned char)(*at)[1]))
        return 0;
    for (++*at; isdigit((unsigned char)**at); ++*at) {
        if (denominator < 1000000000) {
            numerator = 10 * numerator + (**at - '0');
            denominator *= 10;
        }
    }
    return numerator * unit / denominator;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static bool read_offset(const char **at, int64_t *offset_ms)
{
    char sign = **at;
    int hours = 0, minutes = 0;
    if (!sign || !strchr("Zz+-", sign))
        return false;
    ++*at;
    if (sign == '+' || sign == '-') {
        if (!read_field(at, 2, NULL, &hours))
            return false;
        *at += **at == ':'; /* `date +%z` leaves it out */
        if (!read_field(at, 2, NULL, &minutes))
            return false;
    }
    *offset_ms = (sign == '-' ? -1 : 1) * (hours * HOUR_MS + minutes * MINUTE_MS);
    return hours < 24 && minutes < 60;
}

bool timestamp_parse(const char *text, int64_t *time_ms)
{
    const char *at = skip_spaces(text);
    struct civil_date date;
    int hour, minute, second;
    if (!read_field(&at, 4, "-", &date.year) || !read_field(&at, 2, "-", &date.month) ||
        !read_field(&at, 2, "Tt ", &date.day) || !read_field(&at, 2, ":", &hour) ||
        !read_field(&at, 2, ":", &minute) || !read_field(&at, 2, NULL, &second))
        return false;
    int64_t fraction = read_fraction(&at, SECOND_MS);
    int64_t offset;
    at = skip_spaces(at);
    if (!read_offset(&at, &offset) || *skip_spaces(at) || !date_is_valid(date) || hour > 23 || minute > 59 ||
        second > 60)
        return false;
    *time_ms = days_from_date(date) * DAY_MS + hour * HOUR_MS + minute * MINUTE_MS + second * SECOND_MS +
               fraction - offset;
    return true;
}

static struct time_text format_time(int64_t time_ms, bool precise)
{
    struct time_text out;
    int64_t days = floor_divide(time_ms, DAY_MS);
    struct civil_date date = date_from_days(days);
    int ms = (int)(time_ms - days * DAY_MS);
    int length = snprintf(out.text, sizeof out.text, "%04d-%02d-%02dT%02d:%02d:%02d.%03d000Z", date.year,
                          date.month, date.day, ms / 3600000, ms / 60000 % 60, ms / 1000 % 60, ms % 1000);
    if (!precise)
        memcpy(out.text + length - strlen(".000000Z"), "Z", 2);
    return out;
}

struct time_text timestamp_format(int64_t time_ms)
{
    return format_time(time_ms, false);
}

struct time_text timestamp_format_precise(int64_t time_ms)
{
    return format_time(time_ms, true);
}

static int64_t read_unit(const char **at)
{
    static const struct {
        const char *name;
        int64_t ms;
    } UNITS[] = {{"ms", 1}, {"s", SECOND_MS}, {"m", MINUTE_MS}, {"h", HOUR_MS}, {"d", DAY_MS}};
    for (size_t i = 0; i < COUNT_OF(UNITS); i++) {
        if (strncasecmp(*at, UNITS[i].name, strlen(UNITS[i].name)) == 0) {
            *at += strlen(UNITS[i].name);
            return UNITS[i].ms;
        }
    }
    return 0;
}

bool duration_parse(const char *text, int64_t *duration_ms)
{
    const char *first = skip_spaces(text);
    const char *at = first;
    int64_t total = 0;
    do {
        const char *number = at;
        const char *end = skip_spaces(number + strspn(number, "0123456789."));
        int64_t unit = number == first && !*end ? SECOND_MS : read_unit(&end);
        int64_t whole = 0;
        for (; isdigit((unsigned char)*at); at++)
            whole = saturating_add(saturating_multiply(whole, 10), *at - '0');
        total = saturating_add(total, saturating_multiply(whole, unit) + read_fraction(&at, unit));
        if (!unit || at == number || *at == '.')
            return false;
        at = skip_spaces(end);
    } while (*at);
    *duration_ms = total;
    return total <= 36525 * DAY_MS;
}

struct time_text duration_format(int64_t duration_ms)
{
    struct time_text out = {"0s"};
    if (duration_ms > 0 && duration_ms < SECOND_MS)
        snprintf(out.text, sizeof out.text, "%dms", (int)duration_ms);
    int64_t parts[] = {duration_ms / HOUR_MS, duration_ms / MINUTE_MS % 60, duration_ms / SECOND_MS % 60};
    size_t length = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i] > 0)
            length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%" PRId64 "%c", parts[i],
                                       "hms"[i]);
    return out;
}
