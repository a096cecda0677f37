/* Reads Berth's logs and the API server's, in one pass and in any order, and sums them up. */
#pragma once

#include "server/audit_report/summary.h"
#include "server/base/buffer.h"

/* Fails for a file that cannot be opened, not for a line that cannot be read. */
bool report_read(text_list paths, const struct audit_query *query, struct arena *arena,
                 struct audit_summary *summary, struct error *error) MUST_USE;

void report_write_json(struct buffer *out, const struct audit_summary *summary, bool indented);
/* One page that needs nothing else. */
void report_write_html(struct buffer *out, const struct audit_summary *summary);
