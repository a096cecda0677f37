/* On standard output, `kubectl cluster-info dump` prints each container's log between its JSON lists. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct dump_logs {
    bool mid_line, in_log;
    size_t matched; /* bytes of the line that ends a log */
};

/* Whether the text starts as such a dump does. */
bool dump_has_logs(const char *text);
/* Overwrites the logs in the next bytes with spaces, so that errors still name the right line. */
void dump_blank_logs(struct dump_logs *logs, char *bytes, size_t length);
