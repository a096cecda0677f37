#include "policy/calendar/schedule.h"

#include "policy/base/timestamp.h"

/* A week, and the days that a span over midnight and a change of clocks can add. */
enum { REACH_DAYS = 9 };

static int64_t local_day(const struct zone *zone, int64_t time_ms)
{
    return floor_divide(zone_local_time(zone, time_ms), DAY_MS);
}

static int64_t moment_on(const struct zone *zone, int64_t day, int minute)
{
    return zone_moment(zone, day * DAY_MS + minute * MINUTE_MS);
}

int64_t daily_next(const struct zone *zone, int minute, int64_t time_ms)
{
    int64_t day = local_day(zone, time_ms);
    while (moment_on(zone, day, minute) <= time_ms)
        day++;
    return moment_on(zone, day, minute);
}

int64_t daily_previous(const struct zone *zone, int minute, int64_t time_ms)
{
    int64_t day = local_day(zone, time_ms) + 1;
    while (moment_on(zone, day, minute) > time_ms)
        day--;
    return moment_on(zone, day, minute);
}

/* The spans around one moment. */
struct view {
    bool inside;
    int64_t begin, end;           /* of those that include it, at their widest */
    int64_t last_end, next_begin; /* of those before it and after it */
};

static struct view look_around(weekly_schedule schedule, const struct zone *zone, int64_t time_ms,
                               int64_t reach_days)
{
    struct view view = {false, time_ms, time_ms, INT64_MIN, INT64_MAX};
    int64_t today = local_day(zone, time_ms);
    for (int64_t day = today - reach_days; day <= today + reach_days; day++)
        FOR_EACH (span, schedule) {
            if (!(span->days >> weekday_of(day) & 1))
                continue;
            int64_t begin = moment_on(zone, day, span->begin), end = moment_on(zone, day, span->end);
            if (begin == end)
                continue;
            if (end <= time_ms) {
                view.last_end = max64(view.last_end, end);
            } else if (begin > time_ms) {
                view.next_begin = min64(view.next_begin, begin);
            } else {
                view.inside = true;
                view.begin = min64(view.begin, begin);
                view.end = max64(view.end, end);
            }
        }
    return view;
}

struct period schedule_period(weekly_schedule schedule, const struct zone *zone, int64_t time_ms)
{
    /* Two weeks, since a change of clocks can skip a weekly span. */
    struct view view = look_around(schedule, zone, time_ms, REACH_DAYS + 7), next;
    if (!view.inside)
        return (struct period){false, view.last_end, view.next_begin};
    while ((next = look_around(schedule, zone, view.end, 1)).inside) {
        view.end = next.end;
        if (view.end - view.begin > REACH_DAYS * DAY_MS)
            return (struct period){true, INT64_MIN, INT64_MAX};
    }
    while (view.end - view.begin <= REACH_DAYS * DAY_MS &&
           (next = look_around(schedule, zone, view.begin - 1, 1)).inside)
        view.begin = next.begin;
    return (struct period){true, view.begin, view.end};
}
