#include "server/records/starts_record.h"

#include "policy/base/timestamp.h"
#include "server/base/log.h"

/* A start is recorded before it is made, so it may have happened this much later than its record says. */
#define RELEASE_LAG_MS (10 * SECOND_MS)

enum { LARGEST_RECORD = 200 << 10 }; /* an object's annotations may take 256 KiB */

const struct starts_record_type POD_STARTS = {{POD_STARTS_KEY, .lease = "berth-gates"}, "pod"};
const struct starts_record_type WORKLOAD_STARTS = {{WORKLOAD_STARTS_KEY, .lease = "berth-wakes"}, "workload"};

paced_starts starts_record_read(const struct starts_record_type *type, const char *text, int64_t now_ms,
                                struct arena *arena)
{
    struct record_reader reader = record_open(&type->record, text ? text : "[]", arena);
    if (!reader.root && !arena->starved)
        log_write(LOG_WARNING, "%s on Lease %s is ignored: %s", type->record.key, type->record.lease,
                  reader.error.text);
    paced_starts starts = {0};
    JSON_FOR_EACH (item, reader.root) {
        struct paced_start start = {.group = json_string(json_get(item, "group")),
                                    .ns = json_string(json_get(item, "namespace")),
                                    .name = json_string(json_get(item, type->noun))};
        bool valid = start.group && start.ns && start.name &&
                     json_integer(json_get(item, "timeMs"), &start.time_ms) &&
                     json_integer(json_get(item, "intervalMs"), &start.interval_ms) &&
                     json_integer(json_get(item, "holdMs"), &start.hold_ms);
        start.time_ms = min64(start.time_ms + RELEASE_LAG_MS, now_ms);
        if (valid)
            APPEND(arena, starts, start);
    }
    return starts;
}

/* The last first, so that the oldest are left out if there is no room. */
void starts_record_write(struct buffer *out, const struct starts_record_type *type, paced_starts starts)
{
    struct writer writer = {.out = out};
    write_array(&writer, NULL);
    for (size_t i = starts.count; i > 0 && out->length < LARGEST_RECORD; i--) {
        const struct paced_start *start = &starts.items[i - 1];
        write_object(&writer, NULL);
        write_string(&writer, "group", start->group);
        write_string(&writer, "namespace", start->ns);
        write_string(&writer, type->noun, start->name);
        write_integer(&writer, "timeMs", start->time_ms);
        write_integer(&writer, "intervalMs", start->interval_ms);
        write_integer(&writer, "holdMs", start->hold_ms);
        write_object_end(&writer);
    }
    write_array_end(&writer);
}
