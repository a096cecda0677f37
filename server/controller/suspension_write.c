#include "server/controller/suspension_write.h"

#include "server/codec/patch.h"

#define CACHE_LAG_MS (10 * SECOND_MS)

static const char *const ACTIONS[STEP_TYPES] = {
    [STEP_NOTE] = "note-state", [STEP_RECORD] = "record", [STEP_SLEEP] = "suspend", [STEP_DISOWN] = "disown",
    [STEP_GIVE_UP] = "give-up", [STEP_WAKE] = "restore",  [STEP_FORGET] = "forget"};

static bool sets_level(const struct step *step)
{
    return step->type == STEP_SLEEP || step->type == STEP_WAKE;
}

static bool scales(const struct step *step)
{
    return sets_level(step) && step->object.kind != KIND_CRON_JOB;
}

static struct write write_of(const struct pass *pass, const struct step *step)
{
    return (struct write){.action = ACTIONS[step->type],
                          .reason = step->reason,
                          .method = step->own_entries ? WRITE_JSON_PATCH : WRITE_MERGE_PATCH,
                          .kind = &KINDS[step->object.kind],
                          .ns = step->object.ns,
                          .name = step->object.name,
                          .subresource = scales(step) ? "scale" : NULL,
                          .once_in_ms = CACHE_LAG_MS,
                          /* A dry run would log it again with each change of status. */
                          .identity = pass->setup->dry_run ? step->reason : step->version};
}

enum send_state step_send_state(void *context, const struct step *step)
{
    struct write write = write_of(context, step);
    return write_send_state(context, &write);
}

static void write_merge_patch(struct buffer *out, const struct step *step)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    patch_write_metadata(&writer, step->version, (label_set){step->edits.items, step->edits.count});
    if (sets_level(step)) {
        write_object(&writer, "spec");
        if (scales(step))
            write_integer(&writer, "replicas", step->level);
        else
            write_bool(&writer, "suspend", step->level == 0);
        write_object_end(&writer);
    }
    write_object_end(&writer);
}

enum write_result step_send(struct pass *pass, const struct step *step)
{
    CLEANUP(buffer_free) struct buffer body = {0};
    if (step->own_entries)
        patch_write_removal(&body, step->version, (label_set){step->edits.items, step->edits.count},
                            step->own_entries);
    else
        write_merge_patch(&body, step);
    struct write write = write_of(pass, step);
    write.body = &body;
    return step->version ? write_send(pass, &write) : WRITE_POSTPONED;
}

const char *step_refusal(const struct step *step, struct arena *arena)
{
    return arena_printf(arena, "Berth may not patch %s%s %s, and keeps trying; its audit log says why",
                        KINDS[step->object.kind].plural, scales(step) ? "/scale" : "", step->object.name);
}
