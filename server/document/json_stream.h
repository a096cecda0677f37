/* Cuts JSON that arrives in pieces into documents and list items, and parses each once. */
#pragma once

#include "server/base/buffer.h"
#include "server/document/stream.h"

/* Start with `{.sink = &sink, .position = FIRST_POSITION}`. */
struct json_stream {
    const struct stream_sink *sink;
    struct position position; /* of the first byte that is in neither buffer yet */
    struct buffer document, item;
    struct position document_start, item_start, items_end;
    size_t items_offset; /* where in `document` the items were taken out, or 0 */
    const struct json *head;
    size_t depth, items_depth; /* the second is 0 outside the items */
    bool quoted, escaped, after_comma;
};

/*
 * Takes objects and arrays with any white space between. Other text between them is an error, unless `used`
 * is given: it then tells where that text starts.
 */
bool json_stream_feed(struct json_stream *stream, const char *bytes, size_t length, size_t *used,
                      struct error *error) MUST_USE;
/* False if the text stopped inside a document. */
bool json_stream_end(const struct json_stream *stream, struct error *error) MUST_USE;
void json_stream_free(struct json_stream *stream);
