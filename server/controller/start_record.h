/* The recent paced starts, in memory and in a Lease, from which the next leader takes up each group's pace.
 */
#pragma once

#include "policy/stagger/gates.h"
#include "server/controller/reconciler.h"

struct start_home {
    const char *lease, *key; /* its annotation */
    const char *noun;        /* the field that names what started */
};

/* All zeroes is a record that has yet to be loaded. */
struct start_record {
    bool loaded;
    const struct start_home *home;
    paced_starts starts;
    const char *version; /* of the Lease, or NULL */
    struct arena arena;
};

bool start_record_load(struct start_record *record, const struct start_home *home, struct pass *pass,
                       struct error *error) MUST_USE;
/* To the Lease, before they are made. `starts` may borrow from the record until it is replaced. */
bool start_record_save(struct start_record *record, struct pass *pass, paced_starts starts,
                       struct error *error) MUST_USE;
/* In memory only. */
bool start_record_replace(struct start_record *record, paced_starts starts, struct error *error) MUST_USE;
