#include "server/controller/start_record.h"

#include "server/base/clock.h"
#include "server/controller/write.h"
#include "server/document/writer.h"

/* A start is recorded first, and made within this time. */
#define RELEASE_LAG_MS (10 * SECOND_MS)

enum { LARGEST_RECORD = 200 << 10 }; /* an object's annotations may take 256 KiB */

static const char *copy(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, text, strlen(text)) : NULL;
}

static void copy_into_own_arena(void *context)
{
    struct start_record *record = context;
    struct arena *arena = &record->arena;
    paced_starts borrowed = record->starts;
    record->starts = (paced_starts){0};
    record->version = copy(arena, record->version);
    FOR_EACH (start, borrowed)
        APPEND(arena, record->starts,
               {copy(arena, start->group), copy(arena, start->ns), copy(arena, start->name), start->time_ms,
                start->interval_ms, start->hold_ms});
}

bool start_record_replace(struct start_record *record, paced_starts starts, struct error *error)
{
    struct arena old = record->arena;
    record->arena = (struct arena){0};
    record->starts = starts;
    bool copied = arena_attempt(&record->arena, copy_into_own_arena, record);
    arena_free(&old);
    if (copied)
        return true;
    record->loaded = false;
    return error_set(error, "out of memory");
}

static bool read_start(const struct start_home *home, const struct json *item, struct paced_start *start)
{
    *start = (struct paced_start){.group = json_string(json_get(item, "group")),
                                  .ns = json_string(json_get(item, "namespace")),
                                  .name = json_string(json_get(item, home->noun))};
    return start->group && start->ns && start->name &&
           json_integer(json_get(item, "timeMs"), &start->time_ms) &&
           json_integer(json_get(item, "intervalMs"), &start->interval_ms) &&
           json_integer(json_get(item, "holdMs"), &start->hold_ms);
}

bool start_record_load(struct start_record *record, const struct start_home *home, struct pass *pass,
                       struct error *error)
{
    record->home = home;
    struct lease lease;
    if (!write_read_lease(pass, home->lease, &lease, error))
        return false;
    const char *text = label_value(lease.annotations, home->key);
    const struct json *items = text ? json_parse(pass->arena, text, strlen(text), error) : NULL;
    if (text && !items && pass->arena->starved)
        return error_set(error, "out of memory");
    if (text && !items)
        log_write(LOG_WARNING, "%s on Lease %s is ignored: %s", home->key, home->lease, error->text);
    paced_starts starts = {0};
    JSON_FOR_EACH (item, items) {
        struct paced_start start;
        if (!read_start(home, item, &start))
            continue;
        start.time_ms = min64(start.time_ms + RELEASE_LAG_MS, clock_now_ms());
        APPEND(pass->arena, starts, start);
    }
    record->version = lease.version;
    record->loaded = true;
    return start_record_replace(record, starts, error);
}

/* The last first, so that the oldest are left out if there is no room. */
static void write_starts(struct buffer *out, const struct start_home *home, paced_starts starts)
{
    struct writer writer = {.out = out};
    write_array(&writer, NULL);
    for (size_t i = starts.count; i > 0 && out->length < LARGEST_RECORD; i--) {
        const struct paced_start *start = &starts.items[i - 1];
        write_object(&writer, NULL);
        write_string(&writer, "group", start->group);
        write_string(&writer, "namespace", start->ns);
        write_string(&writer, home->noun, start->name);
        write_integer(&writer, "timeMs", start->time_ms);
        write_integer(&writer, "intervalMs", start->interval_ms);
        write_integer(&writer, "holdMs", start->hold_ms);
        write_object_end(&writer);
    }
    write_array_end(&writer);
}

bool start_record_save(struct start_record *record, struct pass *pass, paced_starts starts,
                       struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    write_starts(&text, record->home, starts);
    if (text.failed)
        return error_set(error, "out of memory");
    struct label annotation = {record->home->key, buffer_text(&text)};
    struct lease lease = {record->home->lease, record->version, .annotations = {&annotation, 1}};
    record->loaded = write_lease(pass, &lease, error);
    record->version = lease.version;
    return record->loaded;
}
