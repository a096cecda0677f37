#include "server/document/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/document/tree.h"

#define LARGEST_EXACT 9007199254740992.0

enum json_type json_type(const struct json *value)
{
    switch (value ? tree_node(value)->type & 0xff : cJSON_NULL) {
    case cJSON_False:
    case cJSON_True:
        return JSON_BOOL;
    case cJSON_Number:
        return JSON_NUMBER;
    case cJSON_String:
        return JSON_STRING;
    case cJSON_Array:
        return JSON_ARRAY;
    case cJSON_Object:
        return JSON_OBJECT;
    default:
        return JSON_ABSENT;
    }
}

static bool is(const struct json *value, int type)
{
    return value && (tree_node(value)->type & type);
}

/* The key ends at a NUL or at `separator`; `*rest` is left there. Keys are short, so a loop beats strcmp. */
static inline const struct json *member_named(const struct json *object, const char *key, char separator,
                                              const char **rest)
{
    if (!is(object, cJSON_Object))
        return NULL;
    for (const cJSON *member = tree_node(object)->child; member; member = member->next) {
        const char *wanted = key, *name = member->string;
        while (*name == *wanted && *wanted && *wanted != separator) {
            name++;
            wanted++;
        }
        if (!*name && (!*wanted || *wanted == separator)) {
            *rest = wanted;
            return member->type & cJSON_NULL ? NULL : tree_value(member);
        }
    }
    return NULL;
}

const struct json *json_get(const struct json *object, const char *key)
{
    return member_named(object, key, '\0', &key);
}

const struct json *json_at(const struct json *object, const char *path)
{
    for (;; path++) {
        object = member_named(object, path, '.', &path);
        if (!object || !*path)
            return object;
    }
}

const char *json_string(const struct json *value)
{
    return is(value, cJSON_String) ? tree_node(value)->valuestring : NULL;
}

bool json_is_true(const struct json *value)
{
    return is(value, cJSON_True);
}

bool json_integer(const struct json *value, int64_t *integer)
{
    if (!is(value, cJSON_Number))
        return false;
    double number = tree_node(value)->valuedouble;
    if (!(number >= -LARGEST_EXACT && number <= LARGEST_EXACT) || (double)(int64_t)number != number)
        return false;
    *integer = (int64_t)number;
    return true;
}

const char *json_scalar_text(struct arena *arena, const struct json *value)
{
    if (!is(value, cJSON_String | cJSON_Number | cJSON_True | cJSON_False))
        return NULL;
    if (tree_node(value)->valuestring)
        return tree_node(value)->valuestring;
    if (!is(value, cJSON_Number))
        return json_is_true(value) ? "true" : "false";
    return arena_copy(arena, tree_number_text(value).text);
}

struct number_text tree_number_text(const struct json *value)
{
    struct number_text number;
    int64_t integer;
    if (json_integer(value, &integer)) {
        snprintf(number.text, sizeof number.text, "%" PRId64, integer);
        return number;
    }
    double exact = tree_node(value)->valuedouble;
    if (isinf(exact))
        return exact < 0 ? (struct number_text){"-1e999"} : (struct number_text){"1e999"};
    /* The largest int64 is a common "for ever"; as a double it is one more, which no client would accept. */
    if (exact == (double)INT64_MAX)
        return (struct number_text){"9223372036854775807"};
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(number.text, sizeof number.text, "%.*g", digits, exact);
        if (strtod(number.text, NULL) == exact)
            break;
    }
    return number;
}

const struct json *json_first(const struct json *container)
{
    return container ? tree_value(tree_node(container)->child) : NULL;
}

const struct json *json_next(const struct json *member)
{
    return member ? tree_value(tree_node(member)->next) : NULL;
}

const char *json_key(const struct json *member)
{
    return member ? tree_node(member)->string : NULL;
}

size_t json_count(const struct json *container)
{
    size_t count = 0;
    JSON_FOR_EACH (member, container)
        count++;
    return count;
}

/* Each step starts with its own "." or "[". NULL when the value is not inside. */
static const char *path_to(struct arena *arena, const struct json *container, const struct json *value)
{
    if (container == value)
        return "";
    size_t index = 0;
    JSON_FOR_EACH (member, container) {
        const char *rest = path_to(arena, member, value);
        if (rest)
            return is(container, cJSON_Object) ? arena_printf(arena, ".%s%s", json_key(member), rest)
                                               : arena_printf(arena, "[%zu]%s", index, rest);
        index++;
    }
    return NULL;
}

const char *json_place(struct arena *arena, const struct json *root, const struct json *value)
{
    const char *path = path_to(arena, root, value);
    path = !path || !*path ? "the document" : path + (*path == '.');
    return is(value, TREE_FROM_YAML) ? arena_printf(arena, "%s (line %d)", path, tree_node(value)->valueint)
                                     : path;
}
