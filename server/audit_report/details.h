/* Details are kept in a spill file, because which lines will be listed is known only after the join. */
#pragma once

#include "policy/base/arena.h"
#include "server/audit_report/record.h"
#include "server/base/spill.h"

/* Appends them, and notes their offset and length in the record. */
void details_store(struct spill *spill, const struct details *details, struct audit_record *record);
struct details details_load(struct spill *spill, const struct audit_record *record, struct arena *arena);
