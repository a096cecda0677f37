/* The kinds of value that a configuration key can hold. */
#pragma once

#include "server/document/json.h"

struct value_type {
    const char *expected;
    bool (*read)(struct arena *arena, const struct json *value, void *field);
    int64_t least, most; /* the range of an int64_t field; unchecked if `most` is 0 */
};

extern const struct value_type NODE_NAMES_VALUE, NODE_COUNT_VALUE, NAME_VALUE, PREFIX_VALUE, ZONE_VALUE,
    WAIT_VALUE, LIMIT_VALUE, OVERFLOW_VALUE, GROUP_NAME_VALUE, MODE_VALUE, LEVEL_VALUE, SWITCH_VALUE,
    OPTIONAL_SWITCH_VALUE, DURATION_VALUE, AGE_VALUE, CPU_VALUE, STEPS_VALUE, NAMES_VALUE, SELECTOR_VALUE,
    STATUS_NAME_VALUE;
