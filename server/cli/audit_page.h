/* The text forms of `berth audit`. */
#pragma once

#include "server/audit_report/summary.h"
#include "server/cli/output.h"

/* `limit` is the most rows of each listing. */
void audit_page_summary(struct page *page, const struct audit_summary *summary, size_t limit);
/* For --uid. */
void audit_page_decision(struct page *page, const struct audit_summary *summary);
