#include "policy/calendar/zone_rule.h"

#include "policy/base/timestamp.h"
#include "policy/calendar/scanner.h"

#define HOUR INT64_C(3600)
#define DAY (24 * HOUR)

static bool skip_name(const char **text)
{
    bool quoted = scan_char(text, '<');
    size_t length = quoted ? strcspn(*text, ">") : count_letters(*text);
    *text += length;
    return length > 0 && (!quoted || scan_char(text, '>'));
}

static bool read_time(const char **text, int64_t *seconds)
{
    bool negative = scan_char(text, '-');
    if (!negative)
        scan_char(text, '+');
    int hours, minutes = 0, rest = 0;
    if (!scan_number(text, 0, 167, &hours) || (scan_char(text, ':') && !scan_number(text, 0, 59, &minutes)) ||
        (scan_char(text, ':') && !scan_number(text, 0, 59, &rest)))
        return false;
    *seconds = (negative ? -1 : 1) * (hours * HOUR + minutes * INT64_C(60) + rest);
    return true;
}

/* POSIX counts westward. */
static bool read_offset(const char **text, int64_t *offset)
{
    if (!read_time(text, offset))
        return false;
    *offset = -*offset;
    return *offset >= -25 * HOUR && *offset <= 25 * HOUR;
}

static bool read_switch(const char **text, struct zone_switch *at)
{
    if (!scan_char(text, ','))
        return false;
    at->form = scan_char(text, 'M')   ? SWITCH_WEEKDAY
               : scan_char(text, 'J') ? SWITCH_DAY_WITHOUT_LEAP
                                      : SWITCH_DAY_OF_YEAR;
    at->time = 2 * HOUR;
    bool dated = at->form == SWITCH_WEEKDAY
                     ? scan_number(text, 1, 12, &at->month) && scan_char(text, '.') &&
                           scan_number(text, 1, 5, &at->week) && scan_char(text, '.') &&
                           scan_number(text, 0, 6, &at->day)
                     : scan_number(text, at->form == SWITCH_DAY_WITHOUT_LEAP, 365, &at->day);
    return dated && (!scan_char(text, '/') || read_time(text, &at->time));
}

bool zone_rule_parse(const char *text, struct zone_rule *rule)
{
    if (!skip_name(&text) || !read_offset(&text, &rule->standard))
        return false;
    rule->has_summer = *text;
    rule->summer = rule->standard + HOUR;
    return !rule->has_summer ||
           (skip_name(&text) && (*text == ',' || read_offset(&text, &rule->summer)) &&
            read_switch(&text, &rule->begins) && read_switch(&text, &rule->ends) && !*text);
}

static int64_t day_of(const struct zone_switch *at, int year)
{
    int64_t new_year = days_from_date((struct civil_date){year, 1, 1});
    if (at->form == SWITCH_DAY_OF_YEAR)
        return new_year + at->day;
    if (at->form == SWITCH_DAY_WITHOUT_LEAP)
        return new_year + at->day - 1 + (at->day >= 60 && date_is_valid((struct civil_date){year, 2, 29}));
    /* The rule counts from Sunday, and its fifth week means the last. */
    int64_t first = days_from_date((struct civil_date){year, at->month, 1});
    int day = 1 + (at->day + 6 - weekday_of(first) + 7) % 7 + 7 * (at->week - 1);
    return first - 1 + (date_is_valid((struct civil_date){year, at->month, day}) ? day : day - 7);
}

int64_t zone_rule_offset(const struct zone_rule *rule, int64_t second)
{
    if (!rule->has_summer)
        return rule->standard;
    int year = date_from_days(floor_divide(second + rule->standard, DAY)).year;
    int64_t begins = day_of(&rule->begins, year) * DAY + rule->begins.time - rule->standard;
    int64_t ends = day_of(&rule->ends, year) * DAY + rule->ends.time - rule->summer;
    bool summer = begins < ends ? second >= begins && second < ends : second >= begins || second < ends;
    return summer ? rule->summer : rule->standard;
}
