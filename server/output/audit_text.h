/* The text forms of `berth audit`. */
#pragma once

#include "server/audit_report/summary.h"
#include "server/output/terminal.h"

/* `limit` is the most rows of each listing. */
void audit_text_summary(struct terminal *terminal, const struct audit_summary *summary, size_t limit);
/* For --uid. */
void audit_text_decision(struct terminal *terminal, const struct audit_summary *summary);
