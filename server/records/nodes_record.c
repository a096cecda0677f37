#include "server/records/nodes_record.h"

#include "server/document/stream.h"

#define SCHEMA "berth.nodes.v1"

static bool read_note(const struct json *source, struct node_note *note)
{
    const char *name = json_string(json_get(source, "name"));
    const char *selector = json_string(json_get(source, "selector"));
    const char *since = json_string(json_get(source, "missingSince"));
    *note = (struct node_note){.key = expected_node_key(name, selector)};
    while (note->announced < EXPECTED_COUNT &&
           !text_equal(EXPECTED_STATE_NAMES[note->announced], json_string(json_get(source, "announced"))))
        note->announced++;
    int64_t count = 1;
    if (!name && !(selector && json_integer(json_get(source, "count"), &count)))
        return false;
    note->count = (int32_t)max64(1, min64(count, MOST_EXPECTED_NODES));
    return note->announced < EXPECTED_COUNT && (!since || timestamp_parse(since, &note->missing_since_ms));
}

static const struct json *parse(const char *text, struct arena *arena, struct error *error)
{
    const struct json *root = json_parse(arena, text, strlen(text), error);
    if (root && text_equal(json_string(json_get(root, "schema")), SCHEMA))
        return root;
    error_set(error, NODES_RECORD_KEY " is not a " SCHEMA " record");
    return NULL;
}

bool nodes_record_read(const char *text, struct nodes_record *record, struct error *error)
{
    record->count = 0;
    if (!text)
        return true;
    CLEANUP(arena_free) struct arena arena = OBJECT_ARENA;
    const struct json *root = parse(text, &arena, error);
    size_t count = 0;
    JSON_FOR_EACH (source, json_get(root, "seats"))
        if (count == MOST_EXPECTED_NODES || !read_note(source, &record->notes[count++]))
            return error_set(error, NODES_RECORD_KEY " has too many seats, or seat %zu is malformed", count);
    record->count = count;
    return root != NULL;
}

static bool read_node_group(const struct json *source, struct arena *arena, struct node_group *node_group)
{
    node_group->text = json_string(json_get(source, "selector"));
    return node_group->text && selector_parse(arena, node_group->text, &node_group->selector) &&
           json_integer(json_get(source, "count"), &node_group->count) && node_group->count >= 1 &&
           node_group->count <= MOST_EXPECTED_NODES;
}

bool nodes_record_expected(const char *text, struct arena *arena, struct expected_nodes *expected,
                           struct error *error)
{
    const struct json *root = parse(text, arena, error);
    if (!root)
        return false;
    struct expected_nodes read = {0};
    text_vector names = {0};
    VECTOR(struct node_group) node_groups = {0};
    bool ok = json_integer(json_get(root, "settleMs"), &read.settle_ms) &&
              json_integer(json_get(root, "joinMs"), &read.join_ms);
    JSON_FOR_EACH (name, json_get(root, "names")) {
        ok = ok && json_string(name);
        APPEND(arena, names, json_string(name));
    }
    JSON_FOR_EACH (group, json_get(root, "groups"))
        ok = ok && read_node_group(group, arena, PUSH(arena, node_groups));
    if (!ok)
        return error_set(error, NODES_RECORD_KEY " has malformed names, groups or times");
    BORROW(read.names, names);
    BORROW(read.node_groups, node_groups);
    *expected = read;
    return true;
}

void nodes_record_begin(struct writer *writer, const struct expected_nodes *expected)
{
    write_object(writer, NULL);
    write_string(writer, "schema", SCHEMA);
    write_texts(writer, "names", expected->names);
    write_array(writer, "groups");
    FOR_EACH (node_group, expected->node_groups) {
        write_object(writer, NULL);
        write_string(writer, "selector", node_group->text);
        write_integer(writer, "count", node_group->count);
        write_object_end(writer);
    }
    write_array_end(writer);
    write_integer(writer, "settleMs", expected->settle_ms);
    write_integer(writer, "joinMs", expected->join_ms);
    write_array(writer, "seats");
}

void nodes_record_add(struct writer *writer, const struct expected_node *expected_node,
                      enum expected_state announced)
{
    if (expected_node->state == EXPECTED_READY && announced == EXPECTED_READY)
        return;
    write_object(writer, NULL);
    if (expected_node->name) {
        write_string(writer, "name", expected_node->name);
    } else {
        write_string(writer, "selector", expected_node->node_group->text);
        write_integer(writer, "count", expected_node->count);
    }
    write_string(writer, "announced", EXPECTED_STATE_NAMES[announced]);
    if (!expected_node->node && expected_node->since_ms)
        write_string(writer, "missingSince", timestamp_format_precise(expected_node->since_ms).text);
    write_object_end(writer);
}

void nodes_record_end(struct writer *writer)
{
    write_array_end(writer);
    write_object_end(writer);
}
