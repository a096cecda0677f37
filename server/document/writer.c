#include "server/document/writer.h"

#include <inttypes.h>

#include "server/document/tree.h"

static void break_line(struct writer *writer)
{
    if (!writer->indented)
        return;
    buffer_append(writer->out, "\n", 1);
    for (unsigned level = 0; level < writer->depth; level++)
        buffer_append(writer->out, "  ", 2);
}

static void begin_value(struct writer *writer, const char *key)
{
    if (writer->depth > 0) {
        buffer_append(writer->out, ",", writer->after_value);
        break_line(writer);
    }
    if (key) {
        buffer_add_quoted(writer->out, key);
        buffer_append(writer->out, ": ", writer->indented ? 2 : 1);
    }
    writer->after_value = true;
}

static void write_literal(struct writer *writer, const char *key, const char *literal)
{
    begin_value(writer, key);
    buffer_add(writer->out, literal);
}

static void open_container(struct writer *writer, const char *key, const char *bracket)
{
    write_literal(writer, key, bracket);
    writer->depth++;
    writer->after_value = false;
}

static void close_container(struct writer *writer, const char *bracket)
{
    writer->depth--;
    if (writer->after_value)
        break_line(writer);
    buffer_append(writer->out, bracket, 1);
    writer->after_value = true;
}

void write_object(struct writer *writer, const char *key)
{
    open_container(writer, key, "{");
}

void write_object_end(struct writer *writer)
{
    close_container(writer, "}");
}

void write_array(struct writer *writer, const char *key)
{
    open_container(writer, key, "[");
}

void write_array_end(struct writer *writer)
{
    close_container(writer, "]");
}

void write_string(struct writer *writer, const char *key, const char *text)
{
    if (!text) {
        write_null(writer, key);
        return;
    }
    begin_value(writer, key);
    buffer_add_quoted(writer->out, text);
}

void write_optional_string(struct writer *writer, const char *key, const char *text)
{
    if (text)
        write_string(writer, key, text);
}

void write_integer(struct writer *writer, const char *key, int64_t value)
{
    begin_value(writer, key);
    buffer_printf(writer->out, "%" PRId64, value);
}

void write_bool(struct writer *writer, const char *key, bool value)
{
    write_literal(writer, key, value ? "true" : "false");
}

void write_null(struct writer *writer, const char *key)
{
    write_literal(writer, key, "null");
}

void write_texts(struct writer *writer, const char *key, text_list texts)
{
    write_array(writer, key);
    FOR_EACH (text, texts)
        write_string(writer, NULL, *text);
    write_array_end(writer);
}

void write_json(struct writer *writer, const char *key, const struct json *value)
{
    if (writer->omits_nulls && key && json_type(value) == JSON_ABSENT)
        return;
    switch (json_type(value)) {
    case JSON_ABSENT:
        write_null(writer, key);
        break;
    case JSON_BOOL:
        write_bool(writer, key, json_is_true(value));
        break;
    case JSON_NUMBER:
        write_literal(writer, key, tree_number_text(value).text);
        break;
    case JSON_STRING:
        write_string(writer, key, json_string(value));
        break;
    case JSON_ARRAY:
        write_array(writer, key);
        JSON_FOR_EACH (element, value)
            write_json(writer, NULL, element);
        write_array_end(writer);
        break;
    case JSON_OBJECT:
        write_object(writer, key);
        JSON_FOR_EACH (member, value)
            write_json(writer, json_key(member), member);
        write_object_end(writer);
        break;
    }
}
