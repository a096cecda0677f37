/* Reads and writes the values of a record. Rows are JSON arrays, since a Lease has little room. */
#pragma once

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/records/record.h"

enum { DIGEST_DIGITS = 16 };

static inline const struct json *take(struct record_reader *reader)
{
    const struct json *value = reader->next;
    reader->next = value ? json_next(value) : NULL;
    return value;
}

static inline int64_t read_count(struct record_reader *reader, const struct json *value)
{
    int64_t count = 0;
    reader->damaged |= !json_integer(value, &count) || count < 0;
    return count;
}

static inline const char *read_text(struct record_reader *reader, const struct json *value)
{
    reader->damaged |= !json_string(value);
    return json_string(value) ? json_string(value) : "";
}

static inline uint64_t take_digest(struct record_reader *reader)
{
    const char *text = read_text(reader, take(reader));
    reader->damaged |= strspn(text, "0123456789abcdef") != DIGEST_DIGITS || strlen(text) != DIGEST_DIGITS;
    return strtoull(text, NULL, 16);
}

static inline const struct json *read_rows(struct record_reader *reader, const struct json *rows, size_t most)
{
    reader->damaged |= json_type(rows) != JSON_ARRAY || json_count(rows) > most;
    return reader->damaged ? NULL : rows;
}

static inline void write_digest(struct writer *writer, uint64_t digest)
{
    char text[DIGEST_DIGITS + 1];
    snprintf(text, sizeof text, "%016" PRIx64, digest);
    write_string(writer, NULL, text);
}
