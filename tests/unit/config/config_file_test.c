#include "server/config/config_file.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "testing.h"

static bool read_text(struct arena *arena, const char *text, struct config *config, struct error *error)
{
    char path[] = "/tmp/berth-config-XXXXXX";
    int file = mkstemp(path);
    assert_true(file >= 0);
    assert_int_equal(dprintf(file, "%s", text), strlen(text));
    close(file);
    *config = config_defaults();
    bool read = config_read(arena, path, config, error);
    unlink(path);
    if (!read)
        assert_contains(error->text, path);
    return read;
}

static void every_key_reaches_its_setting(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct config config;
    struct error error;
    assert_true(
        read_text(&arena,
                  "mode: off\n"
                  "logLevel: debug\n"
                  "exempt: {namespaces: [one, 2], users: ['system:admin']}\n"
                  "dryRunUsers: [flux]\n"
                  "headroom: {cpuMargin: 0.25, autoscaledNodes: pool=spot, holdFor: 3, workBudget: '5e3'}\n"
                  "evidence: {liveMaxAge: 90s, snapshotMaxAge: 1h30m}\n",
                  &config, &error));
    assert_int_equal(config.mode, MODE_OFF);
    assert_int_equal(config.log_level, LOG_DEBUG);
    assert_string_equal(arena_join(&arena, config.exempt_namespaces, " "), "one 2");
    assert_string_equal(arena_join(&arena, config.exempt_users, " "), "system:admin");
    assert_string_equal(arena_join(&arena, config.dry_run_users, " "), "flux");
    assert_int_equal(config.headroom.cpu_margin, 250);
    struct label spot = {"pool", "spot"}, fixed = {"pool", "fixed"};
    assert_true(selector_matches(&config.headroom.autoscaled_nodes, (label_set){&spot, 1}));
    assert_false(selector_matches(&config.headroom.autoscaled_nodes, (label_set){&fixed, 1}));
    assert_int_equal(config.hold_ms, 3000);
    assert_int_equal(config.headroom.work_budget, 5000);
    assert_int_equal(config.live_max_age_ms, 90000);
    assert_int_equal(config.saved_max_age_ms, 5400000);
}

static void each_strict_key_turns_on_one_switch(void **state)
{
    (void)state;
    static const char *const KEYS[] = {"refuseAtRisk", "refuseUnknown", "reservePending",
                                       "requireHealthyNodes", "requireAtomic"};
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t row = 0; row < ROWS(KEYS); row++) {
        struct config config;
        struct error error;
        assert_true(
            read_text(&arena, arena_printf(&arena, "strict: {%s: true}", KEYS[row]), &config, &error));
        struct strictness strict = config.strict;
        bool on[] = {strict.refuse_at_risk, strict.refuse_unknown, strict.reserve_pending,
                     strict.require_healthy_nodes, strict.require_atomic};
        for (size_t i = 0; i < ROWS(on); i++)
            assert_int_equal(on[i], i == row);
    }
}

static void stagger_groups_inherit_and_are_checked(void **state)
{
    (void)state;
    static const char *const FAULTS[][2] = {
        {"{name: a}", "must be a list"},
        {"[{interval: 1s}]", "stagger.groups[0] (line 1) needs a name"},
        {"[{name: a}]", "needs an interval or maxConcurrent"},
        {"[{name: A/b, interval: 1}]", "lower-case"},
        {"[{name: a, maxConcurrent: 101}]", "from 1 to 100"},
        {"[{name: a, interval: 1, maxWait: 2h}]", "from 1s to 1h"},
        {"[{name: a, interval: 1}, {name: a, interval: 2}]", "repeats the name a"},
        {"[{name: a, interval: 1, namespaces: [x]}, {name: b, interval: 1, namespaces: [x]}]",
         "already in group a"},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    struct config config;
    struct error error;
    assert_true(read_text(&arena,
                          "stagger: {groups: [{name: a, interval: 2, overMaxWait: refuse}], maxWait: 9s}",
                          &config, &error));
    const struct stagger_group *group = config.stagger.groups.items;
    assert_true(group->interval_ms == 2000 && group->timeouts.max_wait_ms == 9000);
    assert_true(group->timeouts.refuse_overflow && !config.stagger.timeouts.refuse_overflow);
    for (size_t row = 0; row < ROWS(FAULTS); row++) {
        assert_false(read_text(&arena, arena_printf(&arena, "stagger: {groups: %s}", FAULTS[row][0]), &config,
                               &error));
        assert_contains(error.text, FAULTS[row][1]);
    }
}

static void suspension_keys_are_read_and_checked(void **state)
{
    (void)state;
    static const char *const FAULTS[][2] = {
        {"annotationPrefix: berth", "a domain and a slash"},
        {"annotationPrefix: a/b/", "a domain and a slash"},
        {"annotationPrefix: /", "a domain and a slash"},
        {"annotationPrefix: a..b/", "a domain and a slash"},
        {"controllerName: ''", "a name"},
        {"runningDuration: 0", "at least 1s"},
        {"timezone: Mars/Olympus", "a time zone"},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    struct config config;
    struct error error;
    assert_true(
        read_text(&arena,
                  "suspension: {annotationPrefix: a.example/, controllerName: b, runningDuration: 2h, "
                  "timezone: Asia/Tokyo, requireControllerName: true}",
                  &config, &error));
    assert_string_equal(config.suspension.prefix, "a.example/");
    assert_string_equal(config.suspension.controller_name, "b");
    assert_true(config.suspension.require_controller_name);
    assert_string_equal(config.suspension.timezone, "Asia/Tokyo");
    assert_int_equal(config.suspension.running_ms, 7200000);
    for (size_t row = 0; row < ROWS(FAULTS); row++) {
        assert_false(
            read_text(&arena, arena_printf(&arena, "suspension: {%s}", FAULTS[row][0]), &config, &error));
        assert_contains(error.text, FAULTS[row][1]);
    }
}

static void what_is_left_out_keeps_its_default(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {"", "# nothing yet\n", "{}", "mode:\nheadroom:\n",
                                        "headroom: {cpuMargin: null, autoscaledNodes: ''}"};
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t row = 0; row < ROWS(TEXTS); row++) {
        struct config config;
        struct error error;
        assert_true(read_text(&arena, TEXTS[row], &config, &error));
        assert_int_equal(config.mode, MODE_WARN);
        assert_int_equal(config.headroom.cpu_margin, 50);
        assert_false(selector_matches(&config.headroom.autoscaled_nodes, (label_set){0}));
    }
}

static void a_mistake_is_named_with_its_line_and_changes_nothing(void **state)
{
    (void)state;
    static const struct {
        const char *second_line, *message;
    } CASES[] = {
        {"mod: warn", "unknown key mod (line 2): the keys here are mode, logLevel, exempt"},
        {"nonsense:", "unknown key nonsense (line 2)"},
        {"nonsense:\n  - a\n  - b", "unknown key nonsense (line 2)"},
        {"loglevel: info", "write it as logLevel"},
        {"headroom:\n  margin: 5m", "unknown key headroom.margin (line 3)"},
        {"headroom.cpuMargin: 5m", "unknown key headroom.cpuMargin (line 2)"},
        {"logLevel: loud", "logLevel (line 2) is \"loud\": use debug, info, warning or error"},
        {"strict: true", "strict (line 2) is \"true\": use a mapping of refuseAtRisk"},
        {"strict: {refuseAtRisk: maybe}", "strict.refuseAtRisk (line 2) is \"maybe\": use true or false"},
        {"headroom: {cpuMargin: -5m}", "is \"-5m\""},
        {"headroom: {cpuMargin: '1,5'}", "is \"1,5\""},
        {"headroom: {workBudget: 10}", "from 1000"},
        {"headroom: {autoscalerStatus: scaler}", "a namespace and a name"},
        {"headroom: {autoscalerStatus: 'a/b,c=d'}", "a namespace and a name"},
        {"headroom: {autoscaledNodes: 'a in ('}", "label selector"},
        {"headroom: {holdFor: soon}", "is \"soon\": use a duration"},
        {"evidence: {liveMaxAge: 0}", "at least 1s"},
        {"dryRunUsers: flux", "use a list of names"},
        {"dryRunUsers: [{name: flux}]", "dryRunUsers (line 2) must be a list of names"},
        {"mode: audit", "line 2"},
        {"strict: {requireAtomic: true, requireAtomic: false}", "twice"},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t row = 0; row < ROWS(CASES); row++) {
        struct config config;
        struct error error;
        assert_false(read_text(&arena, arena_printf(&arena, "mode: enforce\n%s\n", CASES[row].second_line),
                               &config, &error));
        assert_contains(error.text, CASES[row].message);
        assert_int_equal(config.mode, MODE_WARN);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_key_reaches_its_setting),
        cmocka_unit_test(each_strict_key_turns_on_one_switch),
        cmocka_unit_test(stagger_groups_inherit_and_are_checked),
        cmocka_unit_test(suspension_keys_are_read_and_checked),
        cmocka_unit_test(what_is_left_out_keeps_its_default),
        cmocka_unit_test(a_mistake_is_named_with_its_line_and_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
