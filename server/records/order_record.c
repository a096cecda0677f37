#include "server/records/order_record.h"

#include "server/records/record_rows.h"

enum {
    VERSION = 1,
    /* So many fit in an annotation beside the most writes. */
    MOST_STORED_EDITS = 3000,
};

static field_edits take_edits(struct record_reader *reader, struct arena *arena)
{
    field_edits edits = {0};
    const struct json *rows = read_rows(reader, take(reader), ORDER_MOST_EDITS), *rest = reader->next;
    JSON_FOR_EACH (row, rows) {
        reader->next = json_first(row);
        struct field_edit edit = {.field = (uint32_t)read_count(reader, take(reader))};
        edit.before = (uint32_t)read_count(reader, take(reader));
        edit.after = (uint32_t)read_count(reader, take(reader));
        APPEND(arena, edits, edit);
    }
    reader->next = rest;
    return edits;
}

static struct write_name take_name(struct record_reader *reader)
{
    struct write_name name = {.at_ms = read_count(reader, take(reader))};
    name.tag = (uint32_t)read_count(reader, take(reader));
    const char *manager = read_text(reader, take(reader));
    reader->damaged |= strlen(manager) > ORDER_LONGEST_MANAGER;
    memcpy(name.manager, manager, strnlen(manager, ORDER_LONGEST_MANAGER));
    return name;
}

static struct known_write read_row(struct record_reader *reader, const struct json *row, struct arena *arena)
{
    struct known_write write = {0};
    reader->next = json_first(row);
    uint64_t *digests[] = {&write.workload, &write.sender, &write.manager,
                           &write.from,     &write.to,     &write.version};
    for (size_t i = 0; i < COUNT_OF(digests); i++)
        *digests[i] = take_digest(reader);
    int64_t state = read_count(reader, take(reader));
    write.state = (enum write_state)state;
    write.follows = json_is_true(take(reader));
    write.taken_back = json_is_true(take(reader));
    write.answered_ms = read_count(reader, take(reader));
    write.due_ms = read_count(reader, take(reader));
    write.later = take_name(reader);
    write.edits = take_edits(reader, arena);
    write.later_edits = take_edits(reader, arena);
    /* Twice the longest maxWait. */
    reader->damaged =
        reader->damaged || state >= WRITE_STATES || write.due_ms - write.answered_ms > 2 * HOUR_MS;
    return write;
}

enum record_state order_record_read(const char *text, known_writes *writes, struct arena *arena)
{
    *writes = (known_writes){0};
    struct error error;
    struct record_reader reader = {0};
    const struct json *root = json_parse(arena, text, strlen(text), &error);
    int64_t version = read_count(&reader, json_get(root, "version"));
    if (version != VERSION)
        return version > VERSION ? RECORD_NEWER : RECORD_DAMAGED;
    known_writes read = {0};
    const struct json *rows = read_rows(&reader, json_get(root, "writes"), ORDER_MOST_WRITES);
    JSON_FOR_EACH (row, rows)
        APPEND(arena, read, read_row(&reader, row, arena));
    if (reader.damaged)
        return RECORD_DAMAGED;
    *writes = read;
    return RECORD_READ;
}

static void write_edits(struct writer *writer, field_edits edits)
{
    write_array(writer, NULL);
    FOR_EACH (edit, edits) {
        write_array(writer, NULL);
        write_integer(writer, NULL, edit->field);
        write_integer(writer, NULL, edit->before);
        write_integer(writer, NULL, edit->after);
        write_array_end(writer);
    }
    write_array_end(writer);
}

static void write_row(struct writer *writer, const struct known_write *write, bool with_edits)
{
    write_array(writer, NULL);
    const uint64_t digests[] = {write->workload, write->sender, write->manager,
                                write->from,     write->to,     write->version};
    for (size_t i = 0; i < COUNT_OF(digests); i++)
        write_digest(writer, digests[i]);
    write_integer(writer, NULL, write->state);
    /* Without its edits, a changed template proves nothing against it. */
    write_bool(writer, NULL, write->follows || !with_edits);
    write_bool(writer, NULL, write->taken_back);
    write_integer(writer, NULL, write->answered_ms);
    write_integer(writer, NULL, write->due_ms);
    write_integer(writer, NULL, write->later.at_ms);
    write_integer(writer, NULL, write->later.tag);
    write_string(writer, NULL, write->later.manager);
    write_edits(writer, with_edits ? write->edits : (field_edits){0});
    write_edits(writer, with_edits ? write->later_edits : (field_edits){0});
    write_array_end(writer);
}

void order_record_write(struct buffer *out, const known_writes *writes)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_integer(&writer, "version", VERSION);
    write_array(&writer, "writes");
    size_t edits = 0;
    FOR_EACH (write, *writes) {
        edits += write->edits.count + write->later_edits.count;
        write_row(&writer, write, edits <= MOST_STORED_EDITS);
    }
    write_array_end(&writer);
    write_object_end(&writer);
}
