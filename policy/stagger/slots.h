/* Clock slots. A cycle of `count` slots is aligned to the Unix epoch, so they need no coordination. */
#pragma once

#include "policy/base/basics.h"

struct slot {
    int64_t index, count, length_ms; /* the index counts from 0 */
};

/* The index is below the count, the length is positive, and a cycle lasts at most 100 years. */
bool slot_is_valid(struct slot slot);
/* Reads `4/10` into the index and the count, with spaces allowed. False unless the index is below the count.
 */
bool slot_parse(const char *text, struct slot *slot) MUST_USE;

/* For a valid slot: its first start at or after `time_ms`, and whether it is under way then. */
int64_t slot_next_start(struct slot slot, int64_t time_ms);
bool slot_is_open(struct slot slot, int64_t time_ms);
