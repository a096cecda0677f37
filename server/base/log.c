#include "server/base/log.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "server/base/buffer.h"
#include "server/base/clock.h"

static const char *const LEVEL_NAMES[] = {"debug", "info", "warning", "error"};
static _Atomic enum log_level lowest_level = LOG_WARNING;
static atomic_bool json_lines;

enum { DEFERRED_BYTES = 256 << 10 };
static _Thread_local bool deferring;
static struct {
    pthread_mutex_t lock;
    struct buffer lines;
    size_t dropped;
} deferred = {.lock = PTHREAD_MUTEX_INITIALIZER};

bool log_level_parse(const char *text, enum log_level *level)
{
    int index = text_index(TEXT_LIST(LEVEL_NAMES), text);
    if (index >= 0)
        *level = (enum log_level)index;
    return index >= 0;
}

void log_configure(enum log_level lowest, bool as_json)
{
    lowest_level = lowest;
    json_lines = as_json;
}

void log_defer(bool defer)
{
    deferring = defer;
}

static void put_line(const char *line)
{
    if (!deferring) {
        fputs(line, stderr);
        return;
    }
    pthread_mutex_lock(&deferred.lock);
    if (deferred.lines.length < DEFERRED_BYTES)
        buffer_add(&deferred.lines, line);
    else
        deferred.dropped++;
    pthread_mutex_unlock(&deferred.lock);
}

void log_flush(void)
{
    pthread_mutex_lock(&deferred.lock);
    CLEANUP(buffer_free) struct buffer lines = deferred.lines;
    size_t dropped = deferred.dropped;
    deferred.lines = (struct buffer){0};
    deferred.dropped = 0;
    pthread_mutex_unlock(&deferred.lock);
    if (lines.length)
        fputs(buffer_text(&lines), stderr);
    if (dropped)
        log_write(LOG_ERROR, "diagnostics dropped: %zu (standard error is too slow)", dropped);
}

void log_write(enum log_level level, const char *format, ...)
{
    if (level < lowest_level)
        return;
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    CLEANUP(buffer_free) struct buffer line = {0};
    if (json_lines) {
        buffer_printf(&line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":",
                      timestamp_format_precise(clock_now_ms()).text, LEVEL_NAMES[level]);
        buffer_add_quoted(&line, message);
        buffer_add(&line, "}\n");
    } else {
        buffer_printf(&line, "berth: %s: ", LEVEL_NAMES[level]);
        buffer_add_printable(&line, message, false);
        buffer_add(&line, "\n");
    }
    put_line(line.failed ? "berth: out of memory for a log line\n" : buffer_text(&line));
}
