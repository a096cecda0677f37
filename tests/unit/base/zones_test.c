/* Time zones and schedules, on the system's real zone files. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "policy/base/timestamp.h"
#include "policy/calendar/schedule.h"
#include "server/base/zones.h"
#include "testing.h"

static struct arena arena;

static const struct zone *zone_named(const char *name)
{
    const struct zone *zone = NULL;
    struct error error;
    if (!zone_load(&arena, name, &zone, &error))
        fail_msg("%s", error.text);
    return zone;
}

static int64_t at(const char *text)
{
    int64_t time_ms = 0;
    assert_true(timestamp_parse(text, &time_ms));
    return time_ms;
}

static void assert_time(int64_t time_ms, const char *expected)
{
    assert_string_equal(timestamp_format(time_ms).text, expected);
}

static const char *const ODD_ZONES[] = {
    "Europe/Berlin",      "America/New_York", "Australia/Lord_Howe", "Europe/Dublin",  "Africa/Casablanca",
    "America/Nuuk",       "America/Santiago", "Asia/Jerusalem",      "Asia/Kathmandu", "Africa/Cairo",
    "Pacific/Kiritimati", "Pacific/Chatham",  "Antarctica/Troll",    "America/Havana", "Etc/GMT+12"};

static void offsets_agree_with_the_c_library(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS(ODD_ZONES); i++) {
        const struct zone *zone = zone_named(ODD_ZONES[i]);
        setenv("TZ", ODD_ZONES[i], 1);
        tzset();
        for (int sample = 0; sample < 4000; sample++) {
            /* Half hours up to 2080, on which the clocks change, and the seconds before them. */
            time_t second = random_between(&seed, 700000, 1930000) * 1800 - sample % 2;
            struct tm local;
            localtime_r(&second, &local);
            int64_t time_ms = second * SECOND_MS, local_ms = zone_local_time(zone, time_ms);
            assert_int_equal(local_ms - time_ms, local.tm_gmtoff * SECOND_MS);
            assert_true(zone_moment(zone, local_ms) <= time_ms);
            assert_int_equal(zone_local_time(zone, zone_moment(zone, local_ms)), local_ms);
        }
    }
}

static void names_are_read_in_any_case_and_stay_in_the_folder(void **state)
{
    (void)state;
    assert_time(zone_local_time(zone_named(" america/argentina/BUENOS_AIRES "), at("2027-01-05T12:00:00Z")),
                "2027-01-05T09:00:00Z");
    assert_null(zone_named("utc"));
    static const char *const BAD[] = {
        "", "Europe", "Europe/Berln", "../zoneinfo/UTC", "/Europe/Berlin", "leapseconds", "Europe//"};
    for (size_t i = 0; i < ROWS(BAD); i++) {
        const struct zone *zone;
        struct error error;
        assert_false(zone_load(&arena, BAD[i], &zone, &error));
        assert_contains(error.text, "IANA name");
    }
}

static void a_cut_file_is_refused(void **state)
{
    (void)state;
    static unsigned char bytes[8192];
    FILE *file = fopen("/usr/share/zoneinfo/Europe/Berlin", "rb");
    assert_non_null(file);
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    assert_non_null(zone_parse(&arena, bytes, size));
    for (size_t cut = 0; cut < size; cut++)
        assert_null(
            zone_parse(&arena, (const unsigned char *)arena_text(&arena, (const char *)bytes, cut), cut));
}

static void times_of_day(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int minute;
    } CASES[] = {{"20:15", 1215}, {"8:15PM", 1215}, {" 8 : 15 pm ", 1215}, {"8pm", 1200},
                 {"12:00AM", 0},  {"12:30pm", 750}, {"24:00", 0},          {"8", -1},
                 {"20:15PM", -1}, {"0:30am", -1},   {"8:5", -1},           {"8:60", -1},
                 {"24:01", -1},   {"", -1},         {"8:15 tonight", -1},  {"-1:00", -1}};
    for (size_t i = 0; i < ROWS(CASES); i++) {
        int minute;
        assert_int_equal(time_of_day_parse(CASES[i].text, &minute) ? minute : -1, CASES[i].minute);
    }
}

static void a_daily_time_comes_once_on_the_days_that_the_clocks_change(void **state)
{
    (void)state;
    const struct zone *berlin = zone_named("Europe/Berlin");
    int half_past_two = 150;
    assert_time(daily_next(berlin, half_past_two, at("2027-03-27T12:00:00Z")), "2027-03-28T01:00:00Z");
    assert_time(daily_next(berlin, half_past_two, at("2027-03-28T01:00:00Z")), "2027-03-29T00:30:00Z");
    assert_time(daily_next(berlin, half_past_two, at("2027-10-30T12:00:00Z")), "2027-10-31T00:30:00Z");
    assert_time(daily_next(berlin, half_past_two, at("2027-10-31T00:30:00Z")), "2027-11-01T01:30:00Z");
    assert_time(daily_previous(berlin, half_past_two, at("2027-10-31T01:10:00Z")), "2027-10-31T00:30:00Z");
}

static void deadlines_in_both_forms(void **state)
{
    (void)state;
    int64_t time_ms = 0;
    assert_true(deadline_parse("05  jan 27 15:04 -0730", &time_ms));
    assert_time(time_ms, "2027-01-05T22:34:00Z");
    assert_true(deadline_parse("2027-01-05T22:34:00Z", &time_ms));
    assert_string_equal(deadline_format_rfc822(&arena, zone_named("America/St_Johns"), time_ms + 1),
                        "05 Jan 27 19:05 -0330");
    static const char *const BAD[] = {"", "tomorrow", "30 Feb 27 15:04 +0000", "05 Jan 27 15:04",
                                      "05 Jan 27 15:04 +0190"};
    for (size_t i = 0; i < ROWS(BAD); i++)
        assert_false(deadline_parse(BAD[i], &time_ms));
}

static struct period period_at(const char *text, const struct zone *zone, int64_t time_ms)
{
    weekly_schedule schedule = {0};
    const char *complaint = schedule_parse(&arena, text, &schedule);
    if (complaint)
        fail_msg("%s: %s", text, complaint);
    return schedule_period(schedule, zone, time_ms);
}

static void weekly_schedules(void **state)
{
    (void)state;
    /* 2027-03-26 is a Friday, and Berlin's clocks go forward on the Sunday. */
    static const struct {
        const char *schedule, *now;
        bool awake;
        const char *since, *until;
    } CASES[] = {
        {"Mon-Fri 08:00-20:00", "2027-03-26T07:00:00Z", true, "2027-03-26T07:00:00Z", "2027-03-26T19:00:00Z"},
        {"MONDAY - fri 8am - 8 PM", "2027-03-26T19:00:00Z", false, "2027-03-26T19:00:00Z",
         "2027-03-29T06:00:00Z"},
        {"Sat 22:00-04:00", "2027-03-28T00:00:00Z", true, "2027-03-27T21:00:00Z", "2027-03-28T02:00:00Z"},
        {"Fri-Mon 00:00-24:00", "2027-03-28T12:00:00Z", true, "2027-03-25T23:00:00Z", "2027-03-29T22:00:00Z"},
        {"Mon,Fri 08:00-12:00, 13:00-17:00; Sat 9am-10am", "2027-03-26T11:30:00Z", false,
         "2027-03-26T11:00:00Z", "2027-03-26T12:00:00Z"},
        {"09:00-10:00", "2027-03-27T12:00:00Z", false, "2027-03-27T09:00:00Z", "2027-03-28T07:00:00Z"},
        {"Sun 02:10-02:50", "2027-03-22T12:00:00Z", false, "2027-03-21T01:50:00Z", "2027-04-04T00:10:00Z"},
    };
    for (size_t i = 0; i < ROWS(CASES); i++) {
        struct period period = period_at(CASES[i].schedule, zone_named("Europe/Berlin"), at(CASES[i].now));
        assert_int_equal(period.awake, CASES[i].awake);
        assert_time(period.since_ms, CASES[i].since);
        assert_time(period.until_ms, CASES[i].until);
    }
    struct period always = period_at("00:00-24:00", NULL, 0);
    assert_true(always.awake && always.since_ms == INT64_MIN && always.until_ms == INT64_MAX);
}

static void a_bad_schedule_is_explained(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {{"", "at the end"},
                                           {"Mon-Fri", "times such as"},
                                           {"Mon-Fry 08:00-20:00", "\"Fry 08"},
                                           {"Mon 8-20", "\"8-20\""},
                                           {"Mon 08:00-08:00", "00:00-24:00"},
                                           {"Mon 08:00-20:00 CET", "\"CET\""},
                                           {"Mondays 08:00-09:00", "a day such as"}};
    for (size_t i = 0; i < ROWS(CASES); i++) {
        weekly_schedule schedule;
        assert_contains(schedule_parse(&arena, CASES[i][0], &schedule), CASES[i][1]);
    }
}

static void periods_alternate_and_tile_the_time(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 300; round++) {
        const struct zone *zone = zone_named(ODD_ZONES[round % (int)ROWS(ODD_ZONES)]);
        struct span spans[3];
        for (size_t i = 0; i < ROWS(spans); i++) {
            int begin = 30 * (int)random_between(&seed, 0, 47);
            spans[i] = (struct span){(unsigned)random_between(&seed, 1, 31), begin,
                                     begin + 30 * (int)random_between(&seed, 1, 47)};
        }
        weekly_schedule schedule = {spans, ROWS(spans)};
        struct period period = schedule_period(
            schedule, zone, at("2027-01-01T00:00:00Z") + random_between(&seed, 0, 365 * DAY_MS));
        for (int step = 0; step < 20; step++) {
            struct period same =
                schedule_period(schedule, zone, random_between(&seed, period.since_ms, period.until_ms - 1));
            struct period next = schedule_period(schedule, zone, period.until_ms);
            assert_true(same.awake == period.awake && same.since_ms == period.since_ms &&
                        same.until_ms == period.until_ms);
            assert_true(next.awake != period.awake && next.since_ms == period.until_ms);
            period = next;
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_agree_with_the_c_library),
        cmocka_unit_test(names_are_read_in_any_case_and_stay_in_the_folder),
        cmocka_unit_test(a_cut_file_is_refused),
        cmocka_unit_test(times_of_day),
        cmocka_unit_test(a_daily_time_comes_once_on_the_days_that_the_clocks_change),
        cmocka_unit_test(deadlines_in_both_forms),
        cmocka_unit_test(weekly_schedules),
        cmocka_unit_test(a_bad_schedule_is_explained),
        cmocka_unit_test(periods_alternate_and_tile_the_time),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    arena_free(&arena);
    return failures;
}
