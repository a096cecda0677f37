/* An external merge sort of records by group, rank and time, so that logs may come in any order. */
#pragma once

#include "policy/base/arena.h"
#include "server/audit_report/record.h"
#include "server/base/spill.h"

/* Set `arena`, and leave the rest zero. */
struct sorter {
    struct arena *arena;
    struct spill spill;
    struct audit_record *run; /* not yet sorted */
    size_t run_length;
    bool failed;
};

void sorter_add(struct sorter *sorter, struct audit_record record, uint64_t group, int64_t rank);
/*
 * Calls `take` for each record in order, and empties the sorter. Returns how many duplicates it left
 * out.
 */
int64_t sorter_drain(struct sorter *sorter, void (*take)(void *context, const struct audit_record *record),
                     void *context);
