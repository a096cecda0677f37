/*
 * A parsed JSON or YAML document. It lives in the arena that it was parsed into.
 * Every reader accepts NULL, and a null value reads as absent, so lookups chain without checks.
 */
#pragma once

#include "policy/base/arena.h"
#include "server/base/error.h"

struct json;

enum json_type { JSON_ABSENT, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

/* A place in a text. Both count from 1. */
struct position {
    size_t line, column;
};
#define FIRST_POSITION ((struct position){1, 1})

/* One value and nothing after it. NULL with the cause and its place, also when the arena is full: it never
 * unwinds. */
const struct json *json_parse(struct arena *arena, const char *text, size_t length, struct error *error);

/* With everything in it. NULL when the arena is full. */
const struct json *json_copy(struct arena *arena, const struct json *value);

enum json_type json_type(const struct json *value);
/* Case-sensitive. NULL unless `object` is an object with that key and a value other than null. */
const struct json *json_get(const struct json *object, const char *key);
/* Follows a dotted path such as "spec.template.spec". */
const struct json *json_at(const struct json *object, const char *path);

/* NULL unless it is a string. */
const char *json_string(const struct json *value);
#define json_get_string(object, key) json_string(json_get(object, key))
#define json_string_at(object, path) json_string(json_at(object, path))
bool json_is_true(const struct json *value);
/* False unless it is a whole number of at most 2^53 either way. */
bool json_integer(const struct json *value, int64_t *integer) MUST_USE;
/* A string as it is, or a number or boolean as text (a YAML scalar as it was typed); otherwise NULL. */
const char *json_scalar_text(struct arena *arena, const struct json *value);

/* The members of an object or the elements of an array, null ones included. */
const struct json *json_first(const struct json *container);
const struct json *json_next(const struct json *member);
const char *json_key(const struct json *member);
size_t json_count(const struct json *container);
#define JSON_FOR_EACH(member, container)                                                                     \
    for (const struct json *member = json_first(container); member; member = json_next(member))

/* Where `value` is inside `root`: "spec.containers[0].name", and " (line 12)" if it came from YAML. */
const char *json_place(struct arena *arena, const struct json *root, const struct json *value);
