#include "policy/readiness/events.h"

#include "policy/base/timestamp.h"

const struct kind_info EVENT_KIND = {"Event", "v1", "events", .namespaced = true};

const struct object_event *latest_event(event_vector events, const char *uid, const char *reason)
{
    const struct object_event *latest = NULL;
    FOR_EACH (event, events)
        if (text_equal(event->uid, uid) && text_equal(event->reason, reason) &&
            (!latest || event->time_ms >= latest->time_ms))
            latest = event;
    return latest;
}

const char *failed_creation_text(const struct object_event *event, struct arena *arena)
{
    return arena_printf(arena, "its controller last failed to create a pod at %s: %s",
                        timestamp_format(event->time_ms).text, event->message);
}
