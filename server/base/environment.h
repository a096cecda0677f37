#pragma once

#include <stdlib.h>

/* NULL when the variable is unset or empty. */
static inline const char *environment_value(const char *name)
{
    const char *value = getenv(name);
    return value && value[0] ? value : NULL;
}
