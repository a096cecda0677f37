/* The leader's copy of the recent paced starts, which it also stores on a Lease for the next leader. */
#pragma once

#include "server/controller/write.h"
#include "server/records/starts_record.h"

/* All zeroes has yet to be loaded. */
struct recent_starts {
    bool loaded;
    const struct starts_record_type *type;
    paced_starts starts;
    const char *version; /* of the Lease, or NULL */
    struct arena arena;
};

bool recent_starts_load(struct recent_starts *recent, const struct starts_record_type *type,
                        struct pass *pass, struct error *error) MUST_USE;
/* Stores them on the Lease, before they are made. Call recent_starts_replace in the same pass. */
bool recent_starts_save(struct recent_starts *recent, struct pass *pass, paced_starts starts,
                        struct error *error) MUST_USE;
/* Changes only the copy in memory. `starts` may borrow from the old copy. */
bool recent_starts_replace(struct recent_starts *recent, paced_starts starts, struct error *error) MUST_USE;
