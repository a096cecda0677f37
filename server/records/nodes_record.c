#include "server/records/nodes_record.h"

#include "server/document/stream.h"

const struct record_type NODES_RECORD = {NODES_RECORD_KEY, NODES_LEASE, .schema = "berth.nodes.v1"};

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

bool nodes_record_read(const char *text, struct nodes_record *record, struct error *error)
{
    record->count = 0;
    if (!text)
        return true;
    CLEANUP(arena_free) struct arena arena = OBJECT_ARENA;
    struct record_reader reader = record_open(&NODES_RECORD, text, &arena);
    size_t count = 0;
    JSON_FOR_EACH (source, json_get(reader.root, "seats"))
        if (count == MOST_EXPECTED_NODES || !read_note(source, &record->notes[count++]))
            return error_set(error, NODES_RECORD_KEY " has too many seats, or seat %zu is malformed", count);
    record->count = count;
    return reader.root || error_set(error, "%s", reader.error.text);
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
    struct record_reader reader = record_open(&NODES_RECORD, text, arena);
    const struct json *root = reader.root;
    if (!root)
        return error_set(error, "%s", reader.error.text);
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

static void write_note(struct writer *writer, const struct expected_node *entry, int64_t now_ms)
{
    write_object(writer, NULL);
    if (entry->name) {
        write_string(writer, "name", entry->name);
    } else {
        write_string(writer, "selector", entry->node_group->text);
        write_integer(writer, "count", entry->count);
    }
    write_string(writer, "announced", EXPECTED_STATE_NAMES[entry->announced]);
    if (!entry->node)
        write_string(writer, "missingSince",
                     timestamp_format_precise(entry->since_ms ? entry->since_ms : now_ms).text);
    write_object_end(writer);
}

void nodes_record_write(struct buffer *out, const struct expected_nodes *expected,
                        expected_node_vector entries, int64_t now_ms)
{
    struct writer writer = record_begin(&NODES_RECORD, out);
    write_texts(&writer, "names", expected->names);
    write_array(&writer, "groups");
    FOR_EACH (node_group, expected->node_groups) {
        write_object(&writer, NULL);
        write_string(&writer, "selector", node_group->text);
        write_integer(&writer, "count", node_group->count);
        write_object_end(&writer);
    }
    write_array_end(&writer);
    write_integer(&writer, "settleMs", expected->settle_ms);
    write_integer(&writer, "joinMs", expected->join_ms);
    write_array(&writer, "seats"); /* the released name of the notes */
    FOR_EACH (entry, entries)
        if (entry->state != EXPECTED_READY || entry->announced != EXPECTED_READY)
            write_note(&writer, entry, now_ms);
    write_array_end(&writer);
    write_object_end(&writer);
}
