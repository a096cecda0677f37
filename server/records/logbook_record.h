/* The stored form of what one leader leaves the next: how far it got, and the rollouts under way. */
#pragma once

#include "policy/outcome/logbook.h"
#include "server/document/writer.h"

/* The annotation that holds it. */
#define LOGBOOK_RECORD_KEY "berth/rollouts"
/* Rollouts past this size are left out, and the record says so. */
#define LOGBOOK_RECORD_BYTES ((size_t)128 << 10)

/* Into an empty logbook, which a failure and NULL text leave empty. It never unwinds. */
bool logbook_record_read(const char *text, int64_t now_ms, struct logbook *logbook,
                         struct error *error) MUST_USE;
/* `out` is empty. */
void logbook_record_write(struct buffer *out, const struct logbook *logbook);
