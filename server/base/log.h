/* Diagnostics on standard error, one whole line at a time, from any thread. */
#pragma once

#include "policy/base/basics.h"

enum log_level { LOG_DEBUG, LOG_INFO, LOG_WARNING, LOG_ERROR };
#define LOG_LEVEL_CHOICES "debug, info, warning or error"
bool log_level_parse(const char *text, enum log_level *level) MUST_USE;

/* The server logs JSON lines. Commands log plain `berth: warning: ...` lines, for warnings and errors. */
void log_configure(enum log_level lowest, bool as_json);
void log_write(enum log_level level, const char *format, ...) PRINTF_LIKE(2, 3);

/* While this is on, the calling thread never waits for standard error: its lines wait for log_flush. */
void log_defer(bool defer);
void log_flush(void);
