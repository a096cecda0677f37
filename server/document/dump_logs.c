#include "server/document/dump_logs.h"

#include <string.h>

bool dump_has_logs(const char *text)
{
    enum { HEAD = 64 };
    static const char FIRST_KIND[] = "\"NodeList\"";
    return memmem(text, strnlen(text, HEAD), FIRST_KIND, sizeof FIRST_KIND - 1);
}

void dump_blank_logs(struct dump_logs *logs, char *bytes, size_t length)
{
    static const char END[] = "==== END logs for container ";
    enum { END_BYTES = sizeof END - 1, EQUALS_SIGNS = 4 };
    for (char *at = bytes; at < bytes + length; at++) {
        /* No line of JSON starts as "==== START logs" does. */
        logs->in_log |= !logs->mid_line && *at == '=';
        logs->mid_line = *at != '\n';
        if (!logs->in_log)
            continue;
        if (*at == '\n') {
            *logs = (struct dump_logs){.in_log = logs->matched < END_BYTES};
            continue;
        }
        /* A log need not end with a newline, so the end may start anywhere in a line. */
        if (logs->matched < END_BYTES && *at == END[logs->matched])
            logs->matched++;
        else if (logs->matched < END_BYTES && (*at != '=' || logs->matched != EQUALS_SIGNS))
            logs->matched = *at == '=';
        *at = ' ';
    }
}
