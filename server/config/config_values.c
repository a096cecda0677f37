#include "server/config/config_values.h"

#include <ctype.h>
#include <stdlib.h>

#include "policy/base/timestamp.h"
#include "server/base/zones.h"
#include "server/config/config.h"

static bool read_mode(struct arena *arena, const struct json *value, void *field)
{
    return mode_parse(json_scalar_text(arena, value), field);
}

static bool read_log_level(struct arena *arena, const struct json *value, void *field)
{
    return log_level_parse(json_scalar_text(arena, value), field);
}

static bool read_switch(struct arena *arena, const struct json *value, void *field)
{
    const char *text = json_scalar_text(arena, value);
    *(bool *)field = json_is_true(value) || text_equal(text, "true");
    return json_type(value) == JSON_BOOL || text_equal(text, "true") || text_equal(text, "false");
}

static bool read_duration(struct arena *arena, const struct json *value, void *field)
{
    const char *text = json_scalar_text(arena, value);
    return text && duration_parse(text, field);
}

static bool read_cpu(struct arena *arena, const struct json *value, void *field)
{
    const char *text = json_scalar_text(arena, value);
    quantity cpu;
    if (!text || !quantity_parse(text, &cpu) || cpu < 0)
        return false;
    *(int64_t *)field = quantity_units("cpu", cpu);
    return true;
}

static bool read_steps(struct arena *arena, const struct json *value, void *field)
{
    const char *text = json_scalar_text(arena, value);
    if (!text)
        return false;
    char *end;
    double steps = strtod(text, &end); /* Helm renders large numbers as 2e+06 */
    if (*end || !(steps >= 1e3 && steps <= 1e9))
        return false;
    *(int64_t *)field = (int64_t)steps;
    return true;
}

static bool read_names(struct arena *arena, const struct json *value, void *field)
{
    if (json_type(value) != JSON_ARRAY)
        return false;
    text_vector names = {0};
    JSON_FOR_EACH (item, value) {
        const char *name = json_scalar_text(arena, item);
        if (!name || !name[0])
            return false;
        APPEND(arena, names, name);
    }
    *(text_list *)field = text_list_of(names);
    return true;
}

/* An empty text selects no node, where kubectl's would select them all. */
static bool read_selector(struct arena *arena, const struct json *value, void *field)
{
    struct selector *selector = field;
    const char *text = json_string(value);
    if (!text || !selector_parse(arena, text, selector))
        return false;
    selector->present = selector->requirements.count > 0;
    return true;
}

static bool read_status_name(struct arena *arena, const struct json *value, void *field)
{
    static const char ALLOWED[] = "abcdefghijklmnopqrstuvwxyz0123456789-.";
    const char *text = json_string(value);
    if (!text || !*text)
        return text;
    size_t length = strspn(text, ALLOWED);
    if (length == 0 || text[length] != '/' || !isalnum((unsigned char)*text))
        return false;
    const char *name = text + length + 1;
    *(struct object *)field = (struct object){KIND_AUTOSCALER_STATUS, arena_text(arena, text, length), name};
    return *name && strlen(name) <= 253 && !name[strspn(name, ALLOWED)];
}

static bool read_optional_switch(struct arena *arena, const struct json *value, void *field)
{
    struct optional_switch *setting = field;
    setting->given = true;
    return read_switch(arena, value, &setting->on);
}

static bool read_overflow(struct arena *arena, const struct json *value, void *field)
{
    const char *text = json_scalar_text(arena, value);
    *(bool *)field = text_equal(text, "refuse");
    return *(bool *)field || text_equal(text, "admit");
}

static bool read_group_name(struct arena *arena, const struct json *value, void *field)
{
    *(const char **)field = json_scalar_text(arena, value);
    return stagger_name_is_valid(*(const char **)field);
}

static bool read_node_names(struct arena *arena, const struct json *value, void *field)
{
    if (!read_names(arena, value, field))
        return false;
    FOR_EACH (name, *(text_list *)field)
        if (!node_name_is_valid(*name))
            return false;
    return true;
}

static bool read_integer(struct arena *arena, const struct json *value, void *field)
{
    (void)arena;
    return json_integer(value, field);
}

static bool read_name(struct arena *arena, const struct json *value, void *field)
{
    const char *text = *(const char **)field = json_scalar_text(arena, value);
    return text && *text;
}

static bool read_prefix(struct arena *arena, const struct json *value, void *field)
{
    const char *text = *(const char **)field = json_scalar_text(arena, value);
    size_t length = text ? strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.") : 0;
    return length > 0 && length <= 253 && text_equal(text + length, "/") && !strchr("-.", text[0]) &&
           !strchr("-.", text[length - 1]) && !strstr(text, "..") && !strstr(text, ".-") &&
           !strstr(text, "-.");
}

static bool read_zone(struct arena *arena, const struct json *value, void *field)
{
    return read_name(arena, value, field) && !zone_look_up(arena, *(const char **)field).fault;
}

const struct value_type NODE_NAMES_VALUE = {"a list of node names, each of " NODE_NAME_CHOICES,
                                            .read = read_node_names};
const struct value_type NODE_COUNT_VALUE = {"a whole number from 1 to 1000", read_integer, 1,
                                            MOST_EXPECTED_NODES};
const struct value_type NAME_VALUE = {"a name", .read = read_name};
const struct value_type PREFIX_VALUE = {"a domain and a slash, such as kube-ns-suspender/",
                                        .read = read_prefix};
const struct value_type ZONE_VALUE = {"a time zone that is installed here, such as Europe/Berlin",
                                      .read = read_zone};
const struct value_type WAIT_VALUE = {"a duration from 1s to 1h, such as 90s or 5m", read_duration, SECOND_MS,
                                      HOUR_MS};
const struct value_type LIMIT_VALUE = {"a whole number from 1 to 100, or 0 for no limit", read_integer, 0,
                                       STAGGER_LARGEST_LIMIT};
const struct value_type OVERFLOW_VALUE = {"admit or refuse", .read = read_overflow};
const struct value_type GROUP_NAME_VALUE = {"at most 63 lower-case letters, digits and inner hyphens",
                                            .read = read_group_name};
const struct value_type MODE_VALUE = {MODE_CHOICES, .read = read_mode};
const struct value_type LEVEL_VALUE = {LOG_LEVEL_CHOICES, .read = read_log_level};
const struct value_type SWITCH_VALUE = {"true or false", .read = read_switch};
const struct value_type OPTIONAL_SWITCH_VALUE = {"true or false", .read = read_optional_switch};
const struct value_type DURATION_VALUE = {"a duration such as 90s, 5m or 1h30m", .read = read_duration};
const struct value_type AGE_VALUE = {"a duration of at least 1s, such as 90s or 5m", read_duration, SECOND_MS,
                                     INT64_MAX};
const struct value_type CPU_VALUE = {"an amount of cpu such as 50m", .read = read_cpu};
const struct value_type STEPS_VALUE = {"a number from 1000 to 1000000000", .read = read_steps};
const struct value_type NAMES_VALUE = {"a list of names such as [one, two]", .read = read_names};
const struct value_type SELECTOR_VALUE = {"a label selector such as \"pool in (a,b),!gpu\"",
                                          .read = read_selector};
const struct value_type STATUS_NAME_VALUE = {"a namespace and a name, such as kube-system/scaler-status",
                                             .read = read_status_name};
