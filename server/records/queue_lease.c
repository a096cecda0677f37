#include "server/records/queue_lease.h"

#include <stdio.h>

#include "server/base/log.h"

#define QUEUE_LABEL "berth/staggerQueue"
#define QUEUE_ANNOTATION "berth/staggerQueue"

enum { LONGEST_NAME = 253 };

struct reading {
    struct arena *arena;
    struct queue_lease *stored;
    record_vector *records; /* optional */
};

static void read_record(void *context)
{
    const struct reading *reading = context;
    struct queue_lease *stored = reading->stored;
    const char *text = label_value(stored->lease.annotations, QUEUE_ANNOTATION);
    if (text)
        stored->state = queue_record_read(text, &stored->record, reading->arena);
    if (reading->records && stored->record.group.name)
        APPEND(reading->arena, *reading->records, stored->record);
}

bool queue_lease_get(struct lease_call *call, const struct stagger_group *group, struct queue_lease *stored,
                     struct error *error)
{
    *stored = (struct queue_lease){0};
    char *name = arena_try_alloc(call->arena, LONGEST_NAME + 1);
    if (!name)
        return error_set(error, "out of memory");
    snprintf(name, LONGEST_NAME + 1, "berth-stagger-%s", group->name);
    char *slash = strchr(name, '/');
    if (slash)
        *slash = '.';
    if (!lease_get(call, name, &stored->lease, error))
        return false;
    if (!arena_attempt(call->arena, read_record, &(struct reading){.arena = call->arena, .stored = stored}))
        return error_set(error, "out of memory");
    stored->record.group = *group;
    return true;
}

bool queue_lease_put(struct lease_call *call, struct queue_lease *stored, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    queue_record_write(&text, &stored->record);
    if (text.failed)
        return error_set(error, "out of memory");
    if (text_equal(buffer_text(&text), label_value(stored->lease.annotations, QUEUE_ANNOTATION)))
        return true;
    struct lease lease = {.name = stored->lease.name,
                          .version = stored->lease.version,
                          .labels = {&(struct label){QUEUE_LABEL, "true"}, 1},
                          .annotations = {&(struct label){QUEUE_ANNOTATION, buffer_text(&text)}, 1}};
    return lease_put(call, &lease, error);
}

bool queue_lease_list(struct lease_call *call, record_vector *records, struct error *error)
{
    lease_vector leases;
    if (!lease_list(call, QUEUE_LABEL, &leases, error))
        return false;
    FOR_EACH (lease, leases) {
        struct queue_lease stored = {.lease = *lease};
        if (!arena_attempt(call->arena, read_record, &(struct reading){call->arena, &stored, records}))
            return error_set(error, "out of memory");
        if (stored.state != RECORD_READ)
            log_write(LOG_WARNING, "the queue on Lease %s is %s", lease->name,
                      stored.state == RECORD_NEWER ? "from a newer Berth" : "damaged");
    }
    return true;
}
