/* The tree behind json.h, for the codec's own parsers. A `struct json` is a cJSON node. */
#pragma once

#include <cjson/cJSON.h>

#include "server/document/json.h"

/* Set in a node's type when it came from YAML: `valueint` is then its line, `valuestring` the typed text. */
enum { TREE_FROM_YAML = 1 << 12 };
/*
 * Kubernetes allows 10,000 levels, in managedFields for one, and a list or a review adds a few. Nothing that
 * Berth reads lies so deep, so a tree leaves out what is below its last level.
 */
enum { TREE_MAX_DEPTH = CJSON_NESTING_LIMIT, TEXT_MAX_DEPTH = 12000 };
#define TOO_DEEP "nesting is too deep: the limit is 12,000 levels"

static inline const cJSON *tree_node(const struct json *value)
{
    return (const cJSON *)value;
}

static inline const struct json *tree_value(const cJSON *node)
{
    return (const struct json *)node;
}

struct position position_after(struct position start, const char *text, size_t length);
/* Puts the position before the cause, and returns false. */
bool position_prefix(struct position position, struct error *error);
/* The same, with the cause as for error_set. */
#define position_error(position, error, ...) (error_set(error, __VA_ARGS__), position_prefix(position, error))

/* The error for a full arena. Returns false. */
bool tree_too_large(const struct arena *arena, struct error *error);

/* json_parse for a part of a larger text: the error has no place, and `fault` is its offset. */
const struct json *tree_parse(struct arena *arena, const char *text, size_t length, size_t *fault,
                              struct error *error);

/* Shares the object's members. NULL when the arena is full. */
const struct json *tree_with_string(struct arena *arena, const struct json *object, const char *key,
                                    const char *text);

/* The shortest JSON that reads back as the same number. */
struct number_text {
    char text[32];
};
struct number_text tree_number_text(const struct json *value);
