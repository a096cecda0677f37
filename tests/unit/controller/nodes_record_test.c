#include "server/records/nodes_record.h"

#include "server/config/config_file.h"
#include "testing.h"

static const char STORED[] =
    "{\"schema\":\"berth.nodes.v1\",\"names\":[\"db-1\"],\"groups\":[{\"selector\":\"pool=web\",\"count\":3}]"
    ","
    "\"settleMs\":5000,\"joinMs\":60000,\"seats\":[{\"selector\":\"pool=web\",\"count\":2,"
    "\"announced\":\"missing\",\"missingSince\":\"1970-01-01T00:00:01.500000Z\"}]}";

static bool configure(struct arena *arena, const char *text, struct config *config, struct error *error)
{
    *config = config_defaults();
    return config_read(arena, test_text_file("berth.yaml", text).text, config, error);
}

static void the_configuration_reaches_the_record_and_comes_back(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct config config;
    struct error error;
    assert_true(configure(&arena,
                          "expectedNodes: {names: [db-1], groups: [{selector: pool=web, count: 3}],"
                          " settleTime: 5s, joinTimeout: 1m, berthNamespace: ops}",
                          &config, &error));
    assert_string_equal(config.berth_namespace, "ops");
    struct expected_nodes adopted;
    assert_true(nodes_record_expected(STORED, &arena, &adopted, &error));
    const struct expected_nodes *sources[] = {&config.headroom.expected, &adopted};
    struct expected_node lacking = {
        .node_group = adopted.node_groups.items, .count = 2, EXPECTED_MISSING, .announced = EXPECTED_MISSING};
    for (size_t i = 0; i < ROWS(sources); i++) {
        CLEANUP(buffer_free) struct buffer text = {0};
        struct expected_node entries[] = {{.name = "db-1"}, lacking};
        nodes_record_write(&text, sources[i], (expected_node_vector){entries, 2, 2}, 1500);
        assert_string_equal(buffer_text(&text), STORED);
    }
    struct nodes_record record;
    assert_true(nodes_record_read(STORED, &record, &error));
    const struct node_note *note = node_note_of(nodes_record_notes(&record), &lacking);
    assert_true(note && note->count == 2 && note->missing_since_ms == 1500);
}

static void a_damaged_record_reads_as_empty(void **state)
{
    (void)state;
    static const char *const TEXTS[] = {
        "{",
        "{\"schema\":\"berth.nodes.v2\"}",
        "{\"schema\":\"berth.nodes.v1\",\"seats\":[{\"name\":\"a\",\"announced\":\"lost\"}]}",
        "{\"schema\":\"berth.nodes.v1\",\"seats\":[{\"name\":\"a\",\"announced\":\"ready\"},7]}",
    };
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t row = 0; row < ROWS(TEXTS); row++) {
        struct nodes_record record;
        struct expected_nodes expected;
        struct error error;
        assert_false(nodes_record_read(TEXTS[row], &record, &error));
        assert_int_equal(record.count, 0);
        assert_false(nodes_record_expected(TEXTS[row], &arena, &expected, &error));
    }
}

static void a_bad_expectation_names_its_place(void **state)
{
    (void)state;
    static const char *const CASES[][2] = {
        {"names: [Node_1]", "expectedNodes.names (line 1) must be a list of node names"},
        {"groups: [{selector: a=b}]", "groups[0] (line 1) needs a selector and a count"},
        {"groups: [{selector: '', count: 1}]", "needs a selector and a count"},
        {"groups: [{selector: a, count: 0}]", "from 1 to 1000"},
        {"groups: [{selector: a, count: 1}, {selector: a, count: 2}]", "repeats the selector a"},
        {"names: [a], groups: [{selector: a, count: 1000}]", "adds up to 1001 nodes"},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    for (size_t row = 0; row < ROWS(CASES); row++) {
        struct config config;
        struct error error;
        assert_false(
            configure(&arena, arena_printf(&arena, "expectedNodes: {%s}", CASES[row][0]), &config, &error));
        assert_contains(error.text, CASES[row][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_configuration_reaches_the_record_and_comes_back),
        cmocka_unit_test(a_damaged_record_reads_as_empty),
        cmocka_unit_test(a_bad_expectation_names_its_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
