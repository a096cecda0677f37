/* The tracker as it is stored for the next leader: its position, and the rollouts under way. */
#pragma once

#include "policy/outcome/tracker.h"
#include "server/records/record.h"

extern const struct record_type ROLLOUTS_RECORD;
/* Rollouts past this size are left out, and the record says so. */
#define ROLLOUTS_RECORD_BYTES ((size_t)128 << 10)

/* Into an empty tracker, which a failure and NULL text leave empty. It never unwinds. */
bool rollouts_record_read(const char *text, int64_t now_ms, struct rollout_tracker *tracker,
                          struct error *error) MUST_USE;
/* `out` is empty. */
void rollouts_record_write(struct buffer *out, const struct rollout_tracker *tracker);
