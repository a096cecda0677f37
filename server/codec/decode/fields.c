/* Single fields, and the errors that name them. */
#include <inttypes.h>
#include <strings.h>

#include "policy/base/timestamp.h"
#include "server/codec/decode/decoder.h"

enum { LONGEST_SHOWN = 60 };

void decoder_fail(struct decoder *decoder, const struct json *place, const char *format, ...)
{
    if (decoder->failed)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *cause = arena_vprintf(decoder->arena, format, arguments);
    va_end(arguments);
    error_set(decoder->error, "%s: %s", json_place(decoder->arena, decoder->document, place), cause);
    decoder->failed = true;
}

static const char *shown(struct arena *arena, const struct json *value)
{
    const char *text = json_scalar_text(arena, value);
    if (!text)
        return json_type(value) == JSON_OBJECT  ? "a mapping"
               : json_type(value) == JSON_ARRAY ? "a list"
                                                : "null";
    size_t length = strnlen(text, LONGEST_SHOWN);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    const char *quote = json_string(value) ? "\"" : "";
    return arena_printf(arena, "%s%.*s%s%s", quote, (int)length, text, text[length] ? "..." : "", quote);
}

static bool is_unrendered(const char *text)
{
    return strstr(text, "{{") || strstr(text, "${");
}

static void expected_with_hint(struct decoder *decoder, const struct json *value, const char *wanted,
                               const char *hint)
{
    if (decoder->failed)
        return;
    const char *text = json_string(value);
    if (text && is_unrendered(text))
        hint = "render the template first";
    decoder_fail(decoder, value, "expected %s, not %s%s%s", wanted, shown(decoder->arena, value),
                 hint ? "; " : "", hint ? hint : "");
}

void decoder_expected(struct decoder *decoder, const struct json *value, const char *wanted)
{
    expected_with_hint(decoder, value, wanted, NULL);
}

const char *keep_text(struct decoder *decoder, const char *text)
{
    return text && decoder->interner
               ? decoder->interner->keep(decoder->interner, text, strlen(text) + 1, true)
               : text;
}

const void *keep_bytes(struct decoder *decoder, const void *bytes, size_t size)
{
    if (size == 0)
        return NULL;
    return decoder->interner ? decoder->interner->keep(decoder->interner, bytes, size, false) : bytes;
}

static const struct json *read_typed(struct decoder *decoder, const struct json *parent, const char *key,
                                     enum json_type type, const char *wanted)
{
    const struct json *value = json_get(parent, key);
    if (!value || json_type(value) == type)
        return value;
    decoder_expected(decoder, value, wanted);
    return NULL;
}

const struct json *read_mapping(struct decoder *decoder, const struct json *parent, const char *key)
{
    return read_typed(decoder, parent, key, JSON_OBJECT, "a mapping");
}

const struct json *read_mappings(struct decoder *decoder, const struct json *parent, const char *key)
{
    const struct json *list = read_typed(decoder, parent, key, JSON_ARRAY, "a list");
    JSON_FOR_EACH (item, list)
        if (json_type(item) != JSON_OBJECT)
            decoder_expected(decoder, item, "a mapping");
    return decoder->failed ? NULL : list;
}

const char *scalar_text(struct decoder *decoder, const struct json *value)
{
    const char *text = json_scalar_text(decoder->arena, value);
    if (!text && json_type(value) != JSON_ABSENT)
        decoder_expected(decoder, value, "a string");
    return text;
}

const char *read_text_or_empty(struct decoder *decoder, const struct json *parent, const char *key)
{
    return keep_text(decoder, scalar_text(decoder, json_get(parent, key)));
}

const char *read_text(struct decoder *decoder, const struct json *parent, const char *key)
{
    const char *text = scalar_text(decoder, json_get(parent, key));
    return text && *text ? keep_text(decoder, text) : NULL;
}

const char *read_required_text(struct decoder *decoder, const struct json *parent, const char *key)
{
    const char *text = read_text(decoder, parent, key);
    if (!text)
        decoder_fail(decoder, parent, "%s is missing", key);
    return text ? text : "";
}

text_list read_texts(struct decoder *decoder, const struct json *parent, const char *key)
{
    text_vector texts = {0};
    JSON_FOR_EACH (item, read_typed(decoder, parent, key, JSON_ARRAY, "a list")) {
        const char *text = scalar_text(decoder, item);
        APPEND(decoder->arena, texts, keep_text(decoder, text ? text : ""));
    }
    text_list list;
    KEEP(decoder, list, texts);
    return list;
}

bool read_flag(struct decoder *decoder, const struct json *parent, const char *key)
{
    return json_is_true(read_typed(decoder, parent, key, JSON_BOOL, "true or false"));
}

int64_t read_integer(struct decoder *decoder, const struct json *parent, const char *key, int64_t least,
                     int64_t most)
{
    const struct json *value = json_get(parent, key);
    int64_t integer = 0;
    if (!value || (json_integer(value, &integer) && integer >= least && integer <= most))
        return integer;
    const char *text = json_string(value);
    bool quoted = text && *text && !text[strspn(text, "0123456789")];
    expected_with_hint(
        decoder, value,
        arena_printf(decoder->arena, "a whole number from %" PRId64 " to %" PRId64, least, most),
        quoted ? "remove the quotes" : NULL);
    return 0;
}

int32_t read_count(struct decoder *decoder, const struct json *parent, const char *key, int32_t fallback)
{
    return json_get(parent, key) ? (int32_t)read_integer(decoder, parent, key, 0, INT32_MAX) : fallback;
}

int64_t read_time(struct decoder *decoder, const struct json *parent, const char *key)
{
    const struct json *value = json_get(parent, key);
    int64_t time_ms = 0;
    if (value && !(json_string(value) && timestamp_parse(json_string(value), &time_ms)))
        decoder_expected(decoder, value, "a time such as 2027-01-05T10:30:00Z");
    return time_ms;
}

unsigned choice_of(struct decoder *decoder, const struct json *value, const char *const *names)
{
    const char *text = scalar_text(decoder, value);
    if (!text || !*text)
        return 0;
    unsigned count = 0;
    for (; names[count]; count++)
        if (text_equal(names[count], text))
            return count;
    if (decoder->accepts_unknown_values && !is_unrendered(text)) {
        if (!decoder->unknown_value)
            decoder->unknown_value =
                keep_text(decoder, arena_printf(decoder->arena, "%s in %s", shown(decoder->arena, value),
                                                json_place(decoder->arena, decoder->document, value)));
        return 0;
    }
    bool first_is_unset = text_equal(names[0], "");
    text_list choices = {names + first_is_unset, count - first_is_unset};
    decoder_expected(decoder, value,
                     arena_printf(decoder->arena, "one of %s", arena_join(decoder->arena, choices, ", ")));
    return 0;
}

unsigned read_choice(struct decoder *decoder, const struct json *parent, const char *key,
                     const char *const *names)
{
    return choice_of(decoder, json_get(parent, key), names);
}

static const char *quantity_hint(struct arena *arena, const char *text)
{
    if (strchr(text, ','))
        return "write a decimal point and no commas";
    size_t digits = strspn(text, "0123456789.");
    const char *unit = text + digits + strspn(text + digits, " ");
    const char *letter = *unit ? strchr("KMGTPE", *unit & ~0x20) : NULL;
    if (digits == 0 || digits > LONGEST_SHOWN || !letter || !*letter)
        return NULL;
    if (strcmp(unit, "m") == 0)
        return "remove the space";
    if (unit[1] && strcasecmp(unit + 1, "b") != 0 && strcasecmp(unit + 1, "i") != 0 &&
        strcasecmp(unit + 1, "ib") != 0)
        return NULL;
    return arena_printf(arena, "did you mean %.*s%ci?", (int)digits, text, *letter);
}

static quantity read_quantity(struct decoder *decoder, const struct json *value)
{
    const char *text = json_scalar_text(decoder->arena, value);
    quantity amount = 0;
    if (!text || !quantity_parse(text, &amount))
        expected_with_hint(decoder, value, "a quantity such as 250m, 2 or 512Mi",
                           text ? quantity_hint(decoder->arena, text) : NULL);
    else if (amount < 0)
        decoder_expected(decoder, value, "a quantity of 0 or more");
    return decoder->failed ? 0 : amount;
}

resource_list read_resources(struct decoder *decoder, const struct json *parent, const char *key)
{
    VECTOR(struct amount) amounts = {0};
    JSON_FOR_EACH (member, read_mapping(decoder, parent, key))
        if (json_type(member) != JSON_ABSENT)
            APPEND(decoder->arena, amounts,
                   {keep_text(decoder, json_key(member)), read_quantity(decoder, member)});
    if (amounts.count > MOST_AMOUNTS)
        decoder_fail(decoder, json_get(parent, key), "more than %d resource amounts", MOST_AMOUNTS);
    return decoder->failed ? (resource_list){0} : (resource_list){amounts.items, amounts.count};
}

resource_list keep_resources(struct decoder *decoder, resource_list list)
{
    resource_list kept;
    KEEP(decoder, kept, list);
    return kept;
}

void keep_usage(struct decoder *decoder, resource_list list, struct usage *usage)
{
    struct usage rounded = usage_from(list, NEW_ARRAY(decoder->arena, struct extended_units, list.count));
    memcpy(usage->core, rounded.core, sizeof usage->core);
    KEEP(decoder, usage->extended, rounded.extended);
}

bool field_is(const struct json *parent, const char *key, const char *text)
{
    return text_equal(json_string(json_get(parent, key)), text);
}

const struct json *find_condition(const struct json *status, const char *type)
{
    JSON_FOR_EACH (condition, json_get(status, "conditions"))
        if (field_is(condition, "type", type))
            return condition;
    return NULL;
}
