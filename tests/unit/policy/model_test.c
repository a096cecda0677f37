/* Quantities, selectors, times, tables and the arena. */
#include "fixture.h"
#include "policy/base/timestamp.h"

TEST(quantities_parse_and_round_as_in_kubernetes)
{
    static const struct {
        const char *text;
        quantity thousandths;
    } rows[] = {
        {"100m", 100},
        {"1.", 1000},
        {".5", 500},
        {"+2", 2000},
        {"-1500u", -2},
        {"1n", 1},
        {"0", 0},
        {"1.1Gi", 1181116006400},
        {"1E3", 1000000},
        {"12e-1", 1200},
        {"1k", 1000000},
        {"0.0001Ki", 103},
        {"1E", (quantity)1000000000000000000 * 1000},
        {"8Ei", (quantity)INT64_MAX * 1000},
        {"1e999999999999", (quantity)INT64_MAX * 1000},
        {"1e-999999999999", 1},
        {"0e999999999999", 0},
        {"1.0000000000000000000000000000000000000000001", 1001},
    };
    quantity parsed;
    for (size_t i = 0; i < ROWS(rows); i++)
        if (!quantity_parse(rows[i].text, &parsed) || parsed != rows[i].thousandths)
            fail_msg("%s", rows[i].text);
    static const char *const bad[] = {"",   ".",   "m",     "1K",  "1mi",   "1 ",  " 1",
                                      "1e", "1e+", "1e1.5", "--1", "1.2.3", "0x10"};
    for (size_t i = 0; i < ROWS(bad); i++)
        if (quantity_parse(bad[i], &parsed))
            fail_msg("accepted \"%s\"", bad[i]);
    assert_int_equal(quantity_units("memory", 1001), 2);
    assert_int_equal(quantity_units("limits.cpu", 1001), 1001);
    assert_int_equal(quantity_units("memory", (quantity)INT64_MAX * 1000), AMOUNT_LIMIT);
}

TEST(quantities_print_exactly)
{
    static const struct {
        const char *resource;
        int64_t units;
        const char *text;
    } rows[] = {
        {"cpu", 65, "65m"},
        {"requests.cpu", 2000, "2"},
        {"memory", 512 << 20, "512Mi"},
        {"memory", 0, "0"},
        {"memory", 128000000, "128M"},
        {"memory", 1025, "1025"},
        {"pods", 1024, "1024"},
        {"hugepages-2Mi", 1 << 30, "1Gi"},
        {"ephemeral-storage", AMOUNT_LIMIT, "1024Pi"},
    };
    for (size_t i = 0; i < ROWS(rows); i++)
        assert_row(i, quantity_format(&given.arena, rows[i].resource, rows[i].units), rows[i].text);
    for (uint64_t seed = 0, dice = 1; seed < 2000; seed++) {
        const char *resource = seed % 2 ? "cpu" : "memory";
        int64_t units = random_between(&dice, 0, 100000);
        units <<= random_between(&dice, 0, 40);
        quantity parsed;
        assert_true(quantity_parse(quantity_format(&given.arena, resource, units), &parsed));
        assert_int_equal(quantity_units(resource, parsed), units);
    }
}

TEST(selectors_parse_and_match)
{
    static const struct {
        const char *selector;
        bool matches;
    } rows[] = {
        {"", true},
        {NULL, false},
        {"app=api", true},
        {"app == api , cores", true},
        {"app=web", false},
        {"app!=web", true},
        {"app!=api", false},
        {"tier!=db", true},
        {"app in (web, api)", true},
        {"app notin (api)", false},
        {"tier notin (db)", true},
        {"tier in (db)", false},
        {"tier", false},
        {"!tier", true},
        {"!app", false},
        {"cores>7", true},
        {"cores>8", false},
        {"cores<9", true},
        {"app>1", false},
        {"tier<1", false},
        {"cores<99999999999999999999", false},
        {"empty=", true},
        {"tier=", false},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        struct selector selector = selecting(rows[i].selector);
        if (selector_matches(&selector, labels("app=api,cores=8,empty=")) != rows[i].matches)
            fail_msg("row %zu", i);
    }
    static const char *const bad[] = {"=a", "a,", ",", "a b", "a in b", "a in (b", "!a=b", "a=b=c", "a=$"};
    struct selector selector;
    for (size_t i = 0; i < ROWS(bad); i++)
        if (selector_parse(&given.arena, bad[i], &selector))
            fail_msg("accepted \"%s\"", bad[i]);
}

TEST(node_terms_are_alternatives)
{
    node_terms terms = {0};
    assert_true(node_terms_match(terms, "n1", labels(NULL)));
    EXTEND(terms, {.labels = selecting("")});
    assert_false(node_terms_match(terms, "n1", labels(NULL)));
    EXTEND(terms, {.labels = selecting("disk=ssd"), .fields = selecting("metadata.name=n1")});
    assert_true(node_terms_match(terms, "n1", labels("disk=ssd")));
    assert_false(node_terms_match(terms, "n2", labels("disk=ssd")));
    assert_false(node_terms_match(terms, "n1", labels("disk=hdd")));
}

TEST(timestamps)
{
    static const char *const rows[][2] = {
        {"1970-01-01T00:00:00Z", "1970-01-01T00:00:00.000000Z"},
        {" 2027-01-05t10:30:00.123456789z ", "2027-01-05T10:30:00.123000Z"},
        {"2024-02-29 23:30:00-01:30", "2024-03-01T01:00:00.000000Z"},
        {"1969-12-31T23:59:59.5Z", "1969-12-31T23:59:59.500000Z"},
        {"2100-02-29T00:00:00Z", NULL},
        {"2027-13-01T00:00:00Z", NULL},
        {"2027-01-05T24:00:00Z", NULL},
        {"2027-01-05 12:00:00 +0130", "2027-01-05T10:30:00.000000Z"},
        {"2027-01-05T10:30:00", NULL},
        {"2027-01-05T10:30:00+24:00", NULL},
        {"2027-01-05T10:30:00Zx", NULL},
        {"2027-01-05", NULL},
        {"", NULL},
    };
    int64_t time_ms;
    for (size_t i = 0; i < ROWS(rows); i++)
        assert_row(i,
                   timestamp_parse(rows[i][0], &time_ms) ? TEXT("%s", timestamp_format_precise(time_ms).text)
                                                         : NULL,
                   rows[i][1]);
    assert_string_equal(timestamp_format(1799145000999).text, "2027-01-05T10:30:00Z");
    for (int64_t days = -719528; days < 2932897; days += 397) {
        assert_true(timestamp_parse(timestamp_format(days * DAY_MS).text, &time_ms));
        assert_int_equal(time_ms, days * DAY_MS);
    }
}

TEST(durations)
{
    static const char *const rows[][2] = {
        {"90s", "1m30s"}, {"1h30m", "1h30m"}, {"1.5h", "1h30m"}, {"250ms", "250ms"},
        {"2d", "48h"},    {" 45 ", "45s"},    {"0", "0s"},       {"1m 5S", "1m5s"},
        {"", NULL},       {"-1s", NULL},      {"1h30", NULL},    {"5x", NULL},
        {"s", NULL},      {"1.2.3s", NULL},   {"36526d", NULL},  {"99999999999999999999999h", NULL},
    };
    int64_t duration_ms;
    for (size_t i = 0; i < ROWS(rows); i++)
        assert_row(i,
                   duration_parse(rows[i][0], &duration_ms) ? TEXT("%s", duration_format(duration_ms).text)
                                                            : NULL,
                   rows[i][1]);
}

TEST(a_table_follows_random_puts_and_removals)
{
    enum { KEYS = 200 };
    char *keys[KEYS], *values[KEYS] = {0};
    for (size_t i = 0; i < KEYS; i++)
        keys[i] = TEXT("key-%zu", i);
    struct table table = {0};
    assert_null(table_remove(&table, "absent"));
    for (uint64_t step = 0, dice = 1; step < 20000; step++) {
        int64_t at = random_between(&dice, 0, KEYS - 1);
        assert_ptr_equal(table_get(&table, keys[at]), values[at]);
        char *value = random_between(&dice, 0, 1) ? keys[step % KEYS] : NULL;
        if (value)
            assert_true(table_put(&table, keys[at], value));
        else
            assert_ptr_equal(table_remove(&table, keys[at]), values[at]);
        values[at] = value;
    }
    size_t present = 0, listed = 0;
    for (size_t i = 0; i < KEYS; i++)
        present += values[i] != NULL;
    FOR_EACH_ENTRY (entry, &table)
        listed++;
    assert_int_equal(table.count, present);
    assert_int_equal(listed, present);
    assert_null(table_get(&table, NULL));
    table_free(&table);
}

TEST(an_arena_rewinds_and_hands_out_zeroes)
{
    CLEANUP(arena_free) struct arena arena = {0};
    const char *kept = arena_printf(&arena, "%0300d", 7);
    struct arena_mark mark = arena_mark(&arena);
    size_t reserved = arena.reserved;
    char *first = memset(arena_alloc(&arena, 100, 1), 'x', 100);
    arena_alloc(&arena, 3 << 20, 1);
    arena_rewind(&arena, mark);
    assert_int_equal(arena.reserved, reserved);
    assert_ptr_equal(arena_alloc(&arena, 100, 1), first);
    assert_int_equal(first[99], 0);
    assert_string_equal(kept + 298, "07");
    arena_alloc(&arena, 3 << 20, 1);
    arena_reset(&arena);
    assert_int_equal(arena.reserved, reserved);
}

static void allocate_overflowing(void *arena)
{
    arena_alloc(arena, SIZE_MAX / 2, 4);
}

static void outgrow_after_an_inner_failure(void *arena)
{
    assert_false(arena_attempt(arena, allocate_overflowing, arena));
    for (int i = 0; i < 2000; i++)
        arena_alloc(arena, 1000, 1);
}

TEST(exhaustion_unwinds_to_the_nearest_attempt)
{
    CLEANUP(arena_free) struct arena arena = {.limit = 1 << 20};
    assert_false(arena_attempt(&arena, outgrow_after_an_inner_failure, &arena));
    assert_true(arena.reserved <= arena.limit);
    assert_null(arena_try_alloc(&arena, 1 << 20));
    arena.limit = 0;
    assert_true(arena_attempt(&arena, outgrow_after_an_inner_failure, &arena));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        POLICY_TEST(quantities_parse_and_round_as_in_kubernetes),
        POLICY_TEST(quantities_print_exactly),
        POLICY_TEST(selectors_parse_and_match),
        POLICY_TEST(node_terms_are_alternatives),
        POLICY_TEST(timestamps),
        POLICY_TEST(durations),
        POLICY_TEST(a_table_follows_random_puts_and_removals),
        POLICY_TEST(an_arena_rewinds_and_hands_out_zeroes),
        POLICY_TEST(exhaustion_unwinds_to_the_nearest_attempt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
