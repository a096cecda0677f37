#include "server/audit_report/array.h"

#include "server/document/json_stream.h"
#include "server/document/writer.h"

#define SPACES " \t\r\n"

struct array_reader {
    void (*take)(void *context, struct log_line line);
    void *context;
    size_t *line_number;
    struct arena items, documents;
};

/* `kubectl logs --prefix` begins a line with a bracket too, but a name follows that one. */
bool log_is_array(const char *text)
{
    text += strspn(text, SPACES);
    if (*text != '[')
        return false;
    char next = text[1 + strspn(text + 1, SPACES)];
    return next == '{' || next == '"' || next == ']';
}

/* A logging service wraps the line in an entry of its own. */
static const struct json *unwrap(const struct json *element)
{
    static const char *const KEYS[] = {"jsonPayload", "textPayload", "message", "@message", "line", "log"};
    if (json_get(element, "schema") || json_get(element, "kind"))
        return element;
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (json_get(element, KEYS[i]))
            return json_get(element, KEYS[i]);
    return element;
}

static bool take_element(struct array_reader *reader, const struct json *element, size_t line,
                         struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    const struct json *content = unwrap(element);
    if (json_string(content))
        buffer_add(&text, json_string(content) + strspn(json_string(content), SPACES));
    else if (json_type(content) != JSON_ABSENT)
        write_json(&(struct writer){.out = &text}, NULL, content);
    if (text.failed)
        return error_set(error, "out of memory");
    while (text.length > 0 && strchr(SPACES, text.bytes[text.length - 1]))
        text.length--;
    *reader->line_number = line;
    if (text.length > 0)
        reader->take(reader->context, (struct log_line){text.bytes, text.length, line, NULL});
    return true;
}

static bool on_item(void *context, const struct json *item, const struct json *head, size_t line,
                    struct error *error)
{
    (void)head;
    struct array_reader *reader = context;
    bool good = take_element(reader, item, line, error);
    arena_reset(&reader->items);
    return good;
}

/* The array itself, which is empty by now; or a plain line that was appended to the file. */
static bool on_document(void *context, const struct json *document, size_t line, struct error *error)
{
    struct array_reader *reader = context;
    bool good = json_type(document) == JSON_ARRAY || take_element(reader, document, line, error);
    arena_reset(&reader->documents);
    return good;
}

bool log_array_read(struct text_input *input, void (*take)(void *context, struct log_line line),
                    void *context, size_t *line_number, struct error *error)
{
    struct array_reader reader = {take, context, line_number, OBJECT_ARENA, OBJECT_ARENA};
    struct stream_sink sink = {on_item, on_document, &reader, &reader.items, &reader.documents};
    CLEANUP(json_stream_free) struct json_stream stream = {.sink = &sink, .position = FIRST_POSITION};
    bool good = true;
    while (good && input->chunk.length > 0)
        good = json_stream_feed(&stream, input->chunk.bytes, input->chunk.length, NULL, error) &&
               text_input_next(input, error);
    arena_free(&reader.items);
    arena_free(&reader.documents);
    return good && json_stream_end(&stream, error);
}
