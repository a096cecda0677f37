/* What `berth why` prints. */
#pragma once

#include "policy/why/why.h"
#include "server/output/terminal.h"

/* `source` is as in struct report_output. */
void why_write_text(struct terminal *terminal, const struct object *object, const struct why_answer *answer,
                    const char *source);
void why_write_json(struct terminal *terminal, const struct object *object, const struct why_answer *answer);
