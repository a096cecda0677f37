/* A failure's cause, in words for the user. */
#pragma once

#include "policy/base/basics.h"

struct error {
    char text[512];
};

/* Both return false, so that a function can `return error_set(...)`. */
bool error_set(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
/* Puts "context: " before the cause. */
bool error_prefix(struct error *error, const char *format, ...) PRINTF_LIKE(2, 3);
