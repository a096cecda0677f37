#include "server/records/queue_lease.h"

#include <stdio.h>

#include "server/base/log.h"

struct queue_reading {
    struct arena *arena;
    struct queue_lease *stored;
    record_vector *records; /* optional */
};

static void read_record(void *context)
{
    const struct queue_reading *reading = context;
    struct queue_lease *stored = reading->stored;
    const char *text = record_text(&QUEUE_RECORD, &stored->lease);
    if (text)
        stored->state = queue_record_read(text, &stored->record, reading->arena);
    if (reading->records && stored->record.group.name)
        APPEND(reading->arena, *reading->records, stored->record);
}

bool queue_lease_get(struct lease_call *call, const struct stagger_group *group, struct queue_lease *stored,
                     struct error *error)
{
    *stored = (struct queue_lease){0};
    snprintf(stored->name, sizeof stored->name, "berth-stagger-%s", group->name);
    char *slash = strchr(stored->name, '/');
    if (slash)
        *slash = '.';
    if (!lease_get(call, stored->name, &stored->lease, error))
        return false;
    if (!arena_attempt(call->arena, read_record, &(struct queue_reading){call->arena, stored, NULL}))
        return error_set(error, "out of memory");
    stored->record.group = *group;
    return true;
}

bool queue_lease_put(struct lease_call *call, struct queue_lease *stored, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    queue_record_write(&text, &stored->record);
    return record_put(call, &QUEUE_RECORD, &stored->lease, &text, error);
}

bool queue_lease_list(struct lease_call *call, record_vector *records, struct error *error)
{
    lease_vector leases;
    if (!lease_list(call, QUEUE_KEY, &leases, error))
        return false;
    FOR_EACH (lease, leases) {
        struct queue_lease stored = {.lease = *lease};
        if (!arena_attempt(call->arena, read_record, &(struct queue_reading){call->arena, &stored, records}))
            return error_set(error, "out of memory");
        if (stored.state != RECORD_READ)
            log_write(LOG_WARNING, "the queue on Lease %s is %s", lease->name,
                      stored.state == RECORD_NEWER ? "from a newer Berth" : "damaged");
    }
    return true;
}
