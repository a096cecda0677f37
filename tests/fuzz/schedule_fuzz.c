/* Weekly schedules, times of day, deadlines, timestamps and durations. */
#include <time.h>

#include "fuzz.h"
#include "policy/base/timestamp.h"
#include "policy/calendar/schedule.h"
#include "policy/stagger/slots.h"
#include "server/base/zones.h"

static bool awake_in_utc(weekly_schedule schedule, int64_t time_ms)
{
    int64_t today = floor_divide(time_ms, DAY_MS);
    for (int64_t day = today - 1; day <= today; day++)
        FOR_EACH (span, schedule)
            if (span->days >> weekday_of(day) & 1 && time_ms >= day * DAY_MS + span->begin * MINUTE_MS &&
                time_ms < day * DAY_MS + span->end * MINUTE_MS)
                return true;
    return false;
}

static void check_period(weekly_schedule schedule, const struct zone *zone, int64_t time_ms)
{
    struct period period = schedule_period(schedule, zone, time_ms);
    REQUIRE(period.since_ms <= time_ms && time_ms < period.until_ms);
    REQUIRE(zone || period.awake == awake_in_utc(schedule, time_ms));
    if (period.until_ms == INT64_MAX) {
        REQUIRE(period.awake);
        return;
    }
    struct period next = schedule_period(schedule, zone, period.until_ms);
    REQUIRE(next.awake != period.awake);
    REQUIRE(next.since_ms == period.until_ms || next.since_ms == INT64_MIN);
}

static void check_deadline(struct arena *arena, int64_t time_ms)
{
    struct tm parts;
    struct civil_date date = date_from_days(floor_divide(time_ms, DAY_MS));
    REQUIRE(gmtime_r(&(time_t){floor_divide(time_ms, SECOND_MS)}, &parts));
    REQUIRE(date.year == parts.tm_year + 1900 && date.month == parts.tm_mon + 1 && date.day == parts.tm_mday);
    int64_t again;
    if (date.year >= 0 && date.year <= 9999)
        REQUIRE(timestamp_parse(timestamp_format_precise(time_ms).text, &again) && again == time_ms);
    if (date.year >= 1969 && date.year < 2068)
        REQUIRE(deadline_parse(deadline_format_rfc822(arena, NULL, time_ms), &again) && again >= time_ms &&
                again < time_ms + MINUTE_MS);
}

static void check_duration(int64_t duration_ms)
{
    int64_t again, dropped_ms = duration_ms < SECOND_MS ? 0 : duration_ms % SECOND_MS;
    REQUIRE(duration_ms >= 0);
    REQUIRE(duration_parse(duration_format(duration_ms).text, &again) && again == duration_ms - dropped_ms);
}

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    static struct arena lasting;
    static const struct zone *berlin;
    struct error error;
    REQUIRE(berlin || zone_load(&lasting, "Europe/Berlin", &berlin, &error));
    uint64_t digest = fuzz_digest(input, length);
    const struct zone *zone = digest % 2 ? berlin : NULL;
    int64_t now_ms = FUZZ_NOW_MS + (int64_t)(digest % (365 * DAY_MS)), time_ms;

    weekly_schedule schedule;
    if (!schedule_parse(arena, input, &schedule))
        check_period(schedule, zone, now_ms);
    int minute;
    if (time_of_day_parse(input, &minute)) {
        int64_t next_ms = daily_next(zone, minute, now_ms);
        REQUIRE(next_ms > now_ms && next_ms <= now_ms + DAY_MS + HOUR_MS);
        REQUIRE(daily_previous(zone, minute, next_ms) == next_ms);
    }
    if (deadline_parse(input, &time_ms))
        check_deadline(arena, time_ms);
    if (duration_parse(input, &time_ms))
        check_duration(time_ms);
    struct slot slot = {.length_ms = MINUTE_MS};
    if (slot_parse(input, &slot) && slot_is_valid(slot))
        REQUIRE(slot_is_open(slot, slot_next_start(slot, now_ms)));
}
