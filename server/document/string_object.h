/* A JSON object whose members are all strings. */
#pragma once

#include "policy/model/selector.h"
#include "server/document/writer.h"

/* WRITE_STRINGS(&writer, "metadata", {"name", name}, {"uid", uid}) leaves out a member whose value is NULL.
 */
#define WRITE_STRINGS(writer, key, ...) write_strings(writer, key, (const struct label[]){__VA_ARGS__, {0}})

static inline void write_strings(struct writer *writer, const char *key, const struct label *members)
{
    write_object(writer, key);
    for (; members->key; members++)
        write_optional_string(writer, members->key, members->value);
    write_object_end(writer);
}
