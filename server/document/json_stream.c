#include "server/document/json_stream.h"

#include "server/document/tree.h"

/* A piece of input. The bytes from `from` on are not in a buffer yet, and `at` is the current one. */
struct piece {
    const char *from, *at, *end;
};

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static void pass_over(struct json_stream *stream, struct piece *piece, const char *until)
{
    stream->position = position_after(stream->position, piece->from, (size_t)(until - piece->from));
    piece->from = until;
}

static struct buffer *being_collected(struct json_stream *stream)
{
    return stream->items_depth ? &stream->item : &stream->document;
}

static bool collect(struct json_stream *stream, struct piece *piece, const char *until, struct error *error)
{
    if (stream->depth > TREE_MAX_DEPTH) {
        pass_over(stream, piece, until);
        return true;
    }
    struct buffer *text = being_collected(stream);
    struct position *start = stream->items_depth ? &stream->item_start : &stream->document_start;
    if (text->length == 0) {
        const char *first = piece->from;
        while (first < until && is_space(*first))
            first++;
        pass_over(stream, piece, first);
        *start = stream->position;
    }
    size_t length = (size_t)(until - piece->from);
    if (text->length + length > OBJECT_TEXT_LIMIT)
        return position_error(*start, error, "an object is larger than %d MiB", OBJECT_TEXT_LIMIT >> 20);
    buffer_append(text, piece->from, length);
    pass_over(stream, piece, until);
    return !text->failed || error_set(error, "out of memory");
}

static const struct json *parse_document(struct json_stream *stream, struct error *error)
{
    const char *text = buffer_text(&stream->document);
    size_t fault = 0, cut = stream->items_offset;
    const struct json *document =
        tree_parse(stream->sink->document_arena, text, stream->document.length, &fault, error);
    if (!document)
        position_prefix(cut && fault >= cut ? position_after(stream->items_end, text + cut, fault - cut)
                                            : position_after(stream->document_start, text, fault),
                        error);
    return document;
}

static bool end_document(struct json_stream *stream, struct error *error)
{
    const struct json *document = parse_document(stream, error);
    buffer_clear(&stream->document);
    stream->items_offset = 0;
    return document &&
           stream->sink->document(stream->sink->context, document, stream->document_start.line, error);
}

/* Whether the "[" that the text ends with is the value of an `items` key. */
static bool opens_items(const struct buffer *text)
{
    static const char KEY[] = "\"items\"";
    size_t end = text->length - 1, key_length = sizeof KEY - 1;
    while (end > 0 && (is_space(text->bytes[end - 1]) || text->bytes[end - 1] == ':'))
        end--;
    return end > key_length && memcmp(text->bytes + end - key_length, KEY, key_length) == 0 &&
           text->bytes[end - key_length - 1] != '\\';
}

static bool begin_items(struct json_stream *stream, struct error *error)
{
    size_t length = stream->document.length;
    buffer_append(&stream->document, "]}", stream->depth);
    if (stream->document.failed)
        return error_set(error, "out of memory");
    stream->head = parse_document(stream, error);
    stream->document.length = stream->items_offset = length;
    stream->items_depth = stream->depth;
    stream->after_comma = false;
    return stream->head != NULL;
}

static bool end_item(struct json_stream *stream, bool at_comma, struct error *error)
{
    const char *text = buffer_text(&stream->item);
    size_t length = stream->item.length, fault = 0;
    bool expected = at_comma || stream->after_comma;
    stream->after_comma = at_comma;
    if (length == 0 && !expected)
        return true;
    const struct json *item = tree_parse(stream->sink->item_arena, text, length, &fault, error);
    if (!item) {
        if (length == 0)
            error_set(error, "invalid JSON: a comma too many");
        return position_prefix(position_after(stream->item_start, text, fault), error);
    }
    buffer_clear(&stream->item);
    return stream->sink->item(stream->sink->context, item, stream->head, stream->item_start.line, error);
}

static bool on_open(struct json_stream *stream, struct piece *piece, struct error *error)
{
    if (stream->depth == TREE_MAX_DEPTH) {
        if (!collect(stream, piece, piece->at, error))
            return false;
        buffer_add(being_collected(stream), "null");
    }
    if (stream->depth == TEXT_MAX_DEPTH) {
        pass_over(stream, piece, piece->at);
        return position_error(stream->position, error, "invalid JSON: " TOO_DEEP);
    }
    stream->depth++;
    if (*piece->at != '[' || stream->depth > 2 || stream->items_offset || !stream->sink->item)
        return true;
    if (!collect(stream, piece, piece->at + 1, error))
        return false;
    return (stream->depth == 2 && !opens_items(&stream->document)) || begin_items(stream, error);
}

static bool on_close(struct json_stream *stream, struct piece *piece, struct error *error)
{
    if (stream->depth > TREE_MAX_DEPTH)
        pass_over(stream, piece, piece->at + 1);
    if (stream->depth == stream->items_depth) {
        if (!collect(stream, piece, piece->at, error) || !end_item(stream, false, error))
            return false;
        stream->items_depth = 0;
        stream->items_end = stream->position;
    }
    return --stream->depth > 0 ||
           (collect(stream, piece, piece->at + 1, error) && end_document(stream, error));
}

static bool on_comma(struct json_stream *stream, struct piece *piece, struct error *error)
{
    if (!collect(stream, piece, piece->at, error))
        return false;
    pass_over(stream, piece, piece->at + 1);
    return end_item(stream, true, error);
}

/* Most of the text is strings, hence a loop of their own. Returns what follows the closing quote. */
static const char *skip_string(struct json_stream *stream, const char *at, const char *end)
{
    for (at += stream->escaped; at < end; at++) {
        if (*at == '"') {
            stream->quoted = stream->escaped = false;
            return at + 1;
        }
        if (*at == '\\' && ++at == end) {
            stream->quoted = stream->escaped = true;
            return end;
        }
    }
    stream->quoted = true;
    stream->escaped = false;
    return end;
}

bool json_stream_feed(struct json_stream *stream, const char *bytes, size_t length, size_t *used,
                      struct error *error)
{
    struct piece piece = {bytes, bytes, bytes + length};
    const char *at = stream->quoted && length ? skip_string(stream, bytes, piece.end) : bytes;
    while (at < piece.end) {
        char c = *at;
        bool opens = c == '{' || c == '[';
        if (stream->depth == 0 && !opens && !is_space(c))
            break;
        if (c == '"') {
            at = skip_string(stream, at + 1, piece.end);
            continue;
        }
        piece.at = at++;
        if ((opens && !on_open(stream, &piece, error)) ||
            ((c == '}' || c == ']') && !on_close(stream, &piece, error)) ||
            (c == ',' && stream->depth == stream->items_depth && !on_comma(stream, &piece, error)))
            return false;
    }
    if (!collect(stream, &piece, at, error))
        return false;
    if (used)
        *used = (size_t)(at - bytes);
    if (used || at == piece.end)
        return true;
    return position_error(stream->position, error, "invalid JSON: unexpected text");
}

bool json_stream_end(const struct json_stream *stream, struct error *error)
{
    if (stream->depth == 0)
        return true;
    return position_error(stream->position, error, "invalid JSON: it ends too early");
}

void json_stream_free(struct json_stream *stream)
{
    buffer_free(&stream->document);
    buffer_free(&stream->item);
}
