/* Brings facts into order by group, rank and time, in sorted runs on a spill file, so that logs may come in
 * any order. */
#pragma once

#include "policy/base/arena.h"
#include "server/audit_report/fact.h"
#include "server/base/spill.h"

/* Set `arena`, and leave the rest zero. */
struct sorter {
    struct arena *arena;
    struct spill spill;
    struct fact *run; /* not yet sorted */
    size_t run_length;
    bool failed;
};

void sorter_add(struct sorter *sorter, struct fact fact, uint64_t group, int64_t rank);
/* Empties it, and hands on every fact once: a copy of a line, as from overlapping files, is left out. Counts
 * the copies. */
int64_t sorter_drain(struct sorter *sorter, void (*take)(void *context, const struct fact *fact),
                     void *context);
