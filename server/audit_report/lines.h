/* The lines of a log, whatever its compression and encoding, and also if it is one JSON array. */
#pragma once

#include "server/base/error.h"

/* At level RequestResponse the API server logs two objects of up to 3 MiB in one line. */
enum { LONGEST_LOG_LINE = 24 << 20 };

struct log_line {
    const char *text; /* not terminated; without the blanks around it, and never empty */
    size_t length, number;
    const char *damage; /* in place of the text: why it could not be read */
};

/* `path` may be "-". Fails only if the file cannot be opened or read at all. */
bool log_lines_read(const char *path, void (*take)(void *context, struct log_line line), void *context,
                    struct error *error) MUST_USE;
