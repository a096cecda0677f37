/* The recent paced starts, from which the next leader takes up each group's pace. A bare JSON array. */
#pragma once

#include "policy/stagger/pace.h"
#include "server/records/record.h"

struct starts_record_type {
    struct record_type record;
    const char *noun; /* the member that names what started */
};
extern const struct starts_record_type POD_STARTS, WORKLOAD_STARTS;

/* Malformed starts are left out, and so are all if the text is not JSON. It unwinds when the arena is full.
 */
paced_starts starts_record_read(const struct starts_record_type *type, const char *text, int64_t now_ms,
                                struct arena *arena);
void starts_record_write(struct buffer *out, const struct starts_record_type *type, paced_starts starts);
