/* Where a group's queue is kept: one annotation on one Lease in Berth's namespace. */
#pragma once

#include "server/records/queue_record.h"

struct queue_lease {
    char name[254]; /* `lease` may point here, so do not copy the struct */
    struct lease lease;
    enum record_state state;
    struct queue_record record;
};
typedef VECTOR(struct queue_record) record_vector;

/* None of these unwinds. A group without a Lease has an empty queue. */
bool queue_lease_get(struct lease_call *call, const struct stagger_group *group, struct queue_lease *stored,
                     struct error *error) MUST_USE;
/* Writes nothing when the record is as it was read. */
bool queue_lease_put(struct lease_call *call, struct queue_lease *stored, struct error *error) MUST_USE;
/* Records that cannot be read are left out, with a warning in the log. */
bool queue_lease_list(struct lease_call *call, record_vector *records, struct error *error) MUST_USE;
