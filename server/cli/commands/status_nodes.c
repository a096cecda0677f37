/* Each expected node with its state. */
#include "server/cli/commands/status.h"

static const char *time_cell(const struct status *status, int64_t time_ms)
{
    int64_t ahead_ms = time_ms - status->source->view.evidence.now_ms;
    if (!time_ms)
        return "-";
    return arena_printf(status->arena, ahead_ms > 0 ? "in %s" : "%s ago",
                        duration_format(max64(max64(ahead_ms, -ahead_ms), SECOND_MS)).text);
}

static void write_terminal(const struct status *status, const expected_node_vector *expected_nodes)
{
    struct arena *arena = status->arena;
    struct text_table table = status_text_table(status->terminal, "NODE|STATE|SINCE|NEXT|SELECTOR");
    FOR_EACH (expected_node, *expected_nodes) {
        const char *next = expected_node->state == EXPECTED_SETTLING ? "ready" : "overdue";
        const char *row[] = {
            expected_node->name ? expected_node->name
                                : arena_printf(arena, "(%d more)", (int)expected_node->count),
            EXPECTED_STATE_NAMES[expected_node->state],
            time_cell(status, expected_node->since_ms),
            expected_node->until_ms
                ? arena_printf(arena, "%s %s", next, time_cell(status, expected_node->until_ms))
                : "-",
            expected_node->node_group ? expected_node->node_group->text : "-",
        };
        text_table_texts(&table, TEXT_LIST(row));
    }
    status_print_text_table(&table);
}

static void write_expected_nodes(const expected_node_vector *expected_nodes, struct writer *writer)
{
    FOR_EACH (expected_node, *expected_nodes) {
        write_object(writer, NULL);
        write_string(writer, "name", expected_node->name);
        write_string(writer, "selector", expected_node->node_group ? expected_node->node_group->text : NULL);
        write_integer(writer, "count", expected_node->count);
        write_string(writer, "state", EXPECTED_STATE_NAMES[expected_node->state]);
        write_string(writer, "since",
                     expected_node->since_ms ? timestamp_format(expected_node->since_ms).text : NULL);
        write_string(writer, "until",
                     expected_node->until_ms ? timestamp_format(expected_node->until_ms).text : NULL);
        write_object_end(writer);
    }
}

bool status_nodes(const struct status *status, struct error *error)
{
    const struct evidence *evidence = &status->source->view.evidence;
    const struct expected_nodes *expected = &status->config->headroom.expected;
    if (expects_nodes(expected) && evidence->unreadable & KIND_BIT(KIND_NODE) && status->source->snapshot)
        return error_set(error, "the snapshot was taken without nodes");
    struct node_check call = {expected, cluster_node_list(evidence->cluster, status->arena),
                              evidence->node_notes, evidence->now_ms};
    expected_node_vector expected_nodes = expected_nodes_check(&call, status->arena);
    if (status->writer)
        write_expected_nodes(&expected_nodes, status->writer);
    else
        write_terminal(status, &expected_nodes);
    return true;
}
