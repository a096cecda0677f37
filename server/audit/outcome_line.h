/* What became of a rollout, as a line of the audit log. */
#pragma once

#include "policy/outcome/tracker.h"
#include "server/base/buffer.h"

#define AUDIT_OUTCOME_SCHEMA "berth.audit.outcome.v1"

/* `replica` may be NULL. */
void outcome_line_write(struct buffer *out, const struct outcome_event *entry, const char *replica);
