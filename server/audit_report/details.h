/* Details wait on a spill file, since only the join can tell which lines will be listed. */
#pragma once

#include "policy/base/arena.h"
#include "server/audit_report/fact.h"
#include "server/base/spill.h"

/* Notes their place in the fact. */
void details_store(struct spill *spill, const struct details *details, struct fact *fact);
struct details details_load(struct spill *spill, const struct fact *fact, struct arena *arena);
