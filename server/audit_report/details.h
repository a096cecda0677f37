/* Details wait on a tape, since only the join can tell which lines will be listed. */
#pragma once

#include "policy/base/arena.h"
#include "server/audit_report/fact.h"
#include "server/audit_report/tape.h"

/* Notes their place in the fact. */
void details_store(struct tape *tape, const struct details *details, struct fact *fact);
struct details details_load(struct tape *tape, const struct fact *fact, struct arena *arena);
