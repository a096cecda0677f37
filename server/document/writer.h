/*
 * Writes JSON into a buffer as it goes. `key` names the member inside an object, and is NULL anywhere else.
 * Check the buffer's `failed` once, at the end.
 */
#pragma once

#include "server/base/buffer.h"
#include "server/document/json.h"

/* Start with `{.out = &buffer}`. The buffer may be flushed and cleared between any two calls. */
struct writer {
    struct buffer *out;
    bool indented;
    bool omits_nulls; /* write_json then leaves out the members whose value is null */
    bool after_value;
    unsigned depth;
};

void write_object(struct writer *writer, const char *key);
void write_object_end(struct writer *writer);
void write_array(struct writer *writer, const char *key);
void write_array_end(struct writer *writer);

/* NULL text is written as null by the first, and leaves the member out in the second. */
void write_string(struct writer *writer, const char *key, const char *text);
void write_optional_string(struct writer *writer, const char *key, const char *text);
void write_integer(struct writer *writer, const char *key, int64_t value);
void write_bool(struct writer *writer, const char *key, bool value);
void write_null(struct writer *writer, const char *key);
void write_texts(struct writer *writer, const char *key, text_list texts);
/* A parsed value with everything in it. */
void write_json(struct writer *writer, const char *key, const struct json *value);
