/* Whatever a time zone file says, clocks stay within a day or so of UTC, and searches for a time end. */
#include <stdlib.h>

#include "fuzz.h"
#include "policy/base/timestamp.h"
#include "policy/calendar/schedule.h"

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    /* Without the NUL, so that reading one byte too many is seen. */
    const struct zone *zone = zone_parse(arena, memcpy(arena_alloc(arena, length, 1), input, length), length);
    if (!zone)
        return;
    static const struct span NIGHTS = {.days = 0x41, .begin = 2 * 60 + 30, .end = 26 * 60};
    int64_t this_year_ms = FUZZ_NOW_MS + (int64_t)(fuzz_digest(input, length) % (365 * DAY_MS));
    const int64_t times_ms[] = {-719528 * DAY_MS, 0, FUZZ_NOW_MS, this_year_ms, 2932896 * DAY_MS};
    for (size_t i = 0; i < COUNT_OF(times_ms); i++) {
        int64_t time_ms = times_ms[i], local_ms = zone_local_time(zone, time_ms);
        REQUIRE(llabs(local_ms - time_ms) <= 26 * HOUR_MS);
        REQUIRE(llabs(zone_moment(zone, local_ms) - local_ms) <= 26 * HOUR_MS);
        REQUIRE(daily_next(zone, NIGHTS.begin, time_ms) > time_ms);
        REQUIRE(daily_previous(zone, NIGHTS.begin, time_ms) <= time_ms);
        REQUIRE(*deadline_format_rfc822(arena, zone, time_ms));
    }
    struct period period = schedule_period((weekly_schedule){&NIGHTS, 1}, zone, this_year_ms);
    REQUIRE(period.since_ms <= this_year_ms && this_year_ms < period.until_ms);
}
