/* A namespace's desired state over time. It is here, not with the policies, to use the system's zones. */
#include "policy/suspension/intent.h"

#include "server/base/zones.h"
#include "testing.h"

static struct arena arena;
static const struct suspension_rules RULES = {SUSPENSION_PREFIX, "", "UTC", 4 * HOUR_MS, false};
#define MONDAY "2027-01-04T00:00:00Z"

static int64_t at(const char *text)
{
    int64_t time_ms = 0;
    assert_true(timestamp_parse(text, &time_ms));
    return time_ms;
}

static void set(annotation_edits *annotations, const char *key, const char *value)
{
    annotation_edits kept = {0};
    FOR_EACH (annotation, *annotations)
        if (!text_equal(annotation->key, key))
            APPEND(&arena, kept, *annotation);
    if (value)
        APPEND(&arena, kept, {key, value});
    *annotations = kept;
}

/* `key=value|key=`, where the second removes its key. */
static void annotate(annotation_edits *annotations, const char *changes)
{
    char *rest = arena_printf(&arena, "%s", changes);
    for (char *value; (value = strsep(&rest, "|")) && *value;) {
        const char *key = suspension_key(&RULES, strsep(&value, "="), &arena);
        set(annotations, key, value && *value ? value : NULL);
    }
}

static struct intent ask(annotation_edits annotations, int64_t now_ms)
{
    label_set all = {annotations.items, annotations.count};
    struct named_zone zone = zone_look_up(&arena, intent_zone_name(&RULES, all));
    return intent_of(&(struct intent_question){&RULES, all, zone, .now_ms = now_ms}, &arena);
}

/* Stores the edits. One round of them must be enough. */
static struct intent reconcile(annotation_edits *annotations, int64_t now_ms)
{
    struct intent intent = ask(*annotations, now_ms);
    FOR_EACH (edit, intent.edits)
        set(annotations, edit->key, edit->value);
    struct intent again = ask(*annotations, now_ms);
    assert_int_equal(again.edits.count, 0);
    assert_true(text_equal(again.state, intent.state) && again.next_ms > now_ms);
    return intent;
}

#define DAILY "dailySuspendTime=8:15PM"
#define OFFICE "awake=Mon-Fri 08:00-20:00"
#define WAKE "desiredState=Running"
#define SLEEP "desiredState=Suspended"

/* Hours since MONDAY, what the user changes, and the state that follows with the hour of its deadline. */
static const struct moment {
    double hour;
    const char *changes, *expected;
} STORIES[][5] = {
    {{9, SLEEP, "Suspended"}, {10, WAKE, "Running"}, {900, "", "Running"}},
    {{9, SLEEP, "Suspended"}, {10, "desiredState=", "Running"}},
    {{9, "desiredState=suspended|" OFFICE, "ignored!"}, {22, "", "ignored!"}},
    {{9, DAILY, "Running"}, {20.24, "", "Running"}, {20.25, "", "Suspended"}, {33, "", "Suspended"}},
    {{9, DAILY, "Running"}, {34, "", "Suspended"}},
    {{21, DAILY, "Suspended"}, {22, WAKE, "Running 26"}, {25.9, "", "Running 26"}, {26, "", "Suspended"}},
    {{9, DAILY "|" SLEEP, "Suspended"},
     {19, WAKE, "Running 23"},
     {21, "", "Running 23"},
     {23, "", "Suspended"}},
    {{21, DAILY "|" WAKE, "Running 25"},
     {22, "nextSuspendTime=05 Jan 27 08:00 +0200", "Running 30"},
     {29, "", "Running 30"},
     {30, "", "Suspended"}},
    {{14, "dailySuspendTime=02:00", "Running"}, {26, "", "Suspended"}},
    {{1, WAKE, "Running"}, {38, "dailySuspendTime=02:00", "Running"}},
    {{9, DAILY, "Running"},
     {10, "dailySuspendTime=22:00", "Running"},
     {21, "", "Running"},
     {22, "", "Suspended"}},
    {{7, OFFICE, "Suspended"},
     {8, "", "Running"},
     {20, "", "Suspended"},
     {129, "", "Suspended"},
     {177, "", "Running"}},
    {{9, OFFICE "|" SLEEP, "Suspended"}, {19, "", "Suspended"}, {32, "", "Running"}},
    {{9, OFFICE "|" SLEEP, "Suspended"}, {10, WAKE, "Running"}, {19, "", "Running"}, {20, "", "Suspended"}},
    {{9, OFFICE "|" SLEEP, "Suspended"}, {19, WAKE, "Running 23"}},
    {{5, OFFICE, "Suspended"}, {6, WAKE, "Running 10"}, {8, "", "Running"}, {11, "", "Running"}},
    {{21, OFFICE, "Suspended"}, {22, WAKE, "Running 26"}, {33, "", "Running"}},
    {{9, OFFICE, "Running"},
     {10, "nextSuspendTime=2027-01-04T11:00:00Z", "Running 11"},
     {11, "", "Suspended"},
     {12, "", "Suspended"},
     {32, "", "Running"}},
    {{21, OFFICE, "Suspended"},
     {21.5, "awake=Mon 21:00-02:00", "Running"},
     {25, "", "Running"},
     {26, "", "Suspended"}},
    {{9, OFFICE "|dailySuspendTime=17:00", "Running"}, {17, "", "Suspended"}, {32, "", "Running"}},
    {{7, OFFICE "|dailySuspendTime=17:00", "Suspended"}, {18, "", "Suspended"}},
    {{7.99, OFFICE, "Suspended"}, {8, "", "Running"}, {7.99, "", "Running"}},
    {{9, SLEEP, "Suspended"},
     {10, WAKE "|nextSuspendTime=2027-01-04T12:00:00Z", "Running 12"},
     {12, "", "Suspended"}},
    {{9, SLEEP, "Suspended"}, {13, WAKE "|nextSuspendTime=2027-01-04T12:00:00Z", "Suspended"}},
    {{9, SLEEP, "Suspended"}, {13, WAKE "|nextSuspendTime=2020-01-04T12:00:00Z", "Running"}},
    {{21, "dailySuspendTime=8:15XM", "Running!"}, {99, "", "Running!"}},
    {{21, DAILY "|awake=Someday", "Running!"}},
    {{21, DAILY "|timezone=../etc", "Running!"}},
    {{21, DAILY "|nextSuspendTime=soon", "Running!"}, {99, "", "Running!"}, {100, SLEEP, "Suspended!"}},
    {{19, DAILY "|timezone=Europe/Berlin", "Running"}, {19.25, "", "Suspended"}},
    {{9, "observedState=v9 x|" SLEEP, "Suspended"}},
};

static void each_story_goes_as_told(void **state)
{
    (void)state;
    for (size_t row = 0; row < ROWS(STORIES); row++) {
        annotation_edits annotations = {0};
        for (const struct moment *moment = STORIES[row]; moment < STORIES[row] + 5 && moment->changes;
             moment++) {
            annotate(&annotations, moment->changes);
            struct intent intent = reconcile(&annotations, at(MONDAY) + (int64_t)(moment->hour * HOUR_MS));
            const char *text =
                suspension_value(&RULES, (label_set){annotations.items, annotations.count}, DEADLINE_KEY);
            const char *actual = intent.state ? intent.state : "ignored";
            int64_t deadline_ms;
            if (text && deadline_parse(text, &deadline_ms))
                actual = arena_printf(&arena, "%s %g", actual, (double)(deadline_ms - at(MONDAY)) / HOUR_MS);
            actual = arena_printf(&arena, "%s%s", actual, intent.complaints.count ? "!" : "");
            if (!text_equal(actual, moment->expected))
                fail_msg("story %zu at hour %g: got %s, expected %s", row, moment->hour, actual,
                         moment->expected);
        }
    }
}

static void the_clock_is_followed_across_daylight_saving(void **state)
{
    (void)state;
    static const char *const CHANGES[] = {"2027-03-27T07:00:00Z", "2027-03-27T19:00:00Z",
                                          "2027-03-28T06:00:00Z", "2027-03-28T18:00:00Z"};
    annotation_edits annotations = {0};
    annotate(&annotations, "awake=08:00-20:00|timezone=Europe/Berlin");
    struct intent intent = reconcile(&annotations, at("2027-03-27T00:00:00Z"));
    for (size_t i = 0; i < ROWS(CHANGES); i++) {
        assert_int_equal(intent.next_ms, at(CHANGES[i]));
        assert_int_equal(i % 2 ? intent.suspend_ms : intent.wake_ms, intent.next_ms);
        intent = reconcile(&annotations, intent.next_ms);
        assert_string_equal(intent.state, i % 2 ? STATE_SUSPENDED : STATE_RUNNING);
    }
}

/* Another digest would make every schedule seem new after an upgrade. */
static void the_stored_note_keeps_its_form(void **state)
{
    (void)state;
    annotation_edits annotations = {0};
    annotate(&annotations, DAILY);
    assert_string_equal(ask(annotations, at("2027-01-04T09:00:00Z")).edits.items[0].value,
                        "v1 Running 2027-01-04T09:00:00Z d1df074f");
}

static void downtime_changes_nothing_in_the_end(void **state)
{
    (void)state;
    static const char *const SCHEDULES[] = {"",
                                            DAILY,
                                            OFFICE,
                                            "awake=Mon-Fri 08:00-20:00|dailySuspendTime=17:00",
                                            "awake=Sat 22:00-02:30, Sun 9:00-11:00|timezone=Europe/Berlin",
                                            "awake=00:00-24:00"};
    for (uint64_t seed = 1, run = 0; run < 600; run++) {
        annotation_edits watched = {0};
        annotate(&watched, SCHEDULES[run % ROWS(SCHEDULES)]);
        int64_t now_ms = at("2027-03-22T00:00:00Z") + random_between(&seed, 0, 7 * DAY_MS);
        struct intent intent = reconcile(&watched, now_ms);
        for (int64_t changes = random_between(&seed, 0, 3); changes > 0; changes--) {
            annotate(&watched, random_between(&seed, 0, 1) ? WAKE : SLEEP);
            intent = reconcile(&watched, now_ms += random_between(&seed, SECOND_MS, 9 * HOUR_MS));
        }
        annotation_edits unwatched = watched;
        int64_t end_ms = now_ms + random_between(&seed, 0, 3 * DAY_MS);
        while (intent.next_ms <= end_ms)
            intent = reconcile(&watched, intent.next_ms);
        assert_int_equal(ask(watched, end_ms).edits.count, 0);
        assert_string_equal(reconcile(&unwatched, end_ms).state, intent.state);
        arena_reset(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_story_goes_as_told),
        cmocka_unit_test(the_clock_is_followed_across_daylight_saving),
        cmocka_unit_test(the_stored_note_keeps_its_form),
        cmocka_unit_test(downtime_changes_nothing_in_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
