/* A log that was exported as a JSON array, as `jq --slurp` and the consoles of logging services write it. */
#pragma once

#include "server/audit_report/lines.h"
#include "server/document/text_input.h"

/* By the start of the file. */
bool log_is_array(const char *text);
/* Hands on each element as a line. False with the cause if the rest of the file cannot be read. */
bool log_array_read(struct text_input *input, void (*take)(void *context, struct log_line line),
                    void *context, size_t *line_number, struct error *error) MUST_USE;
