#include "server/controller/recent_starts.h"

#include "server/base/clock.h"

static void copy_into_own_arena(void *context)
{
    struct recent_starts *recent = context;
    struct arena *arena = &recent->arena;
    paced_starts borrowed = recent->starts;
    recent->starts = (paced_starts){0};
    recent->version = arena_copy(arena, recent->version);
    FOR_EACH (start, borrowed)
        APPEND(arena, recent->starts,
               {arena_copy(arena, start->group), arena_copy(arena, start->ns), arena_copy(arena, start->name),
                start->time_ms, start->interval_ms, start->hold_ms});
}

bool recent_starts_replace(struct recent_starts *recent, paced_starts starts, struct error *error)
{
    CLEANUP(arena_free) struct arena old = recent->arena;
    recent->arena = (struct arena){0};
    recent->starts = starts;
    recent->loaded = arena_attempt(&recent->arena, copy_into_own_arena, recent);
    return recent->loaded || error_set(error, "out of memory");
}

bool recent_starts_load(struct recent_starts *recent, const struct starts_record_type *type,
                        struct pass *pass, struct error *error)
{
    recent->type = type;
    struct lease lease;
    if (!write_read_record(pass, &type->record, &lease, error))
        return false;
    paced_starts starts =
        starts_record_read(type, record_text(&type->record, &lease), clock_now_ms(), pass->arena);
    if (pass->arena->starved)
        return error_set(error, "out of memory");
    recent->version = lease.version;
    return recent_starts_replace(recent, starts, error);
}

bool recent_starts_save(struct recent_starts *recent, struct pass *pass, paced_starts starts,
                        struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    starts_record_write(&text, recent->type, starts);
    struct lease lease = {.name = recent->type->record.lease, .version = recent->version};
    recent->loaded = write_record(pass, &recent->type->record, &lease, &text, error);
    recent->version = lease.version;
    return recent->loaded;
}
