#include "server/records/rollouts_record.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "server/document/stream.h"

#define SCHEMA "berth.rollouts.v1"

static bool read_name(const struct json *source, const char *key, char *name, size_t size)
{
    const char *text = json_string(json_get(source, key));
    return text && (size_t)snprintf(name, size, "%s", text) < size;
}

static bool read_number(const struct json *source, const char *key, int64_t most, int64_t *number)
{
    return json_integer(json_get(source, key), number) && *number >= 0 && *number <= most;
}

static bool read_rollout(const struct json *source, struct tracked_rollout *tracked)
{
    const char *kind = json_string(json_get(source, "kind"));
    int64_t template = 0, strategy = 0, replicas = 0;
    if (!kind || !read_name(source, "namespace", tracked->ns, sizeof tracked->ns) ||
        !read_name(source, "name", tracked->name, sizeof tracked->name) ||
        !read_name(source, "uid", tracked->uid, sizeof tracked->uid) ||
        !read_number(source, "generation", INT64_MAX, &tracked->generation) ||
        !read_number(source, "lastGeneration", INT64_MAX, &tracked->last_generation) ||
        !read_number(source, "beganMs", INT64_MAX, &tracked->began_ms) ||
        !read_number(source, "template", UINT32_MAX, &template) ||
        !read_number(source, "strategy", UINT32_MAX, &strategy) ||
        !read_number(source, "replicas", INT32_MAX, &replicas))
        return false;
    tracked->kind = kind_named(NULL, kind);
    tracked->template = (uint32_t) template;
    tracked->strategy = (uint32_t)strategy;
    tracked->replicas = (int32_t)replicas;
    tracked->rescaled = json_is_true(json_get(source, "rescaled"));
    for (enum outcome_type reported = OUTCOME_STALLED; reported <= OUTCOME_FAILED; reported++)
        if (text_equal(json_string(json_get(source, "told")), outcome_name(reported)))
            tracked->reported = reported;
    return TRACKED_KINDS & KIND_BIT(tracked->kind);
}

bool rollouts_record_read(const char *text, int64_t now_ms, struct rollout_tracker *tracker,
                          struct error *error)
{
    if (!text)
        return true;
    CLEANUP(arena_free) struct arena arena = OBJECT_ARENA;
    const struct json *root = json_parse(&arena, text, strlen(text), error);
    if (!text_equal(json_string(json_get(root, "schema")), SCHEMA))
        return error_set(error, ROLLOUTS_KEY " is not a " SCHEMA " record");
    tracker->whole = json_is_true(json_get(root, "whole"));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *version = json_string(json_get(json_get(root, "versions"), KINDS[kind].name));
        tracker->versions[kind] = version ? strtoll(version, NULL, 10) : 0;
        tracker->versioned |= version ? KIND_BIT(kind) : 0;
    }
    JSON_FOR_EACH (source, json_get(root, "rollouts")) {
        struct tracked_rollout tracked = {.progressed_ms = now_ms};
        if (!read_rollout(source, &tracked)) {
            tracker_free(tracker);
            return error_set(error, ROLLOUTS_KEY " has a malformed rollout");
        }
        tracker->whole = tracker_add(tracker, &tracked) && tracker->whole;
    }
    return true;
}

static void write_rollout(struct writer *writer, const struct tracked_rollout *tracked)
{
    write_object(writer, NULL);
    write_string(writer, "kind", KINDS[tracked->kind].name);
    write_string(writer, "namespace", tracked->ns);
    write_string(writer, "name", tracked->name);
    write_string(writer, "uid", tracked->uid);
    write_integer(writer, "generation", tracked->generation);
    write_integer(writer, "lastGeneration", tracked->last_generation);
    write_integer(writer, "beganMs", tracked->began_ms);
    write_integer(writer, "template", tracked->template);
    write_integer(writer, "strategy", tracked->strategy);
    write_integer(writer, "replicas", tracked->replicas);
    write_bool(writer, "rescaled", tracked->rescaled);
    /* The next leader finds a stall again if it has yet to be announced. */
    write_optional_string(writer, "told", tracked->notice ? NULL : outcome_name(tracked->reported));
    write_object_end(writer);
}

void rollouts_record_write(struct buffer *out, const struct rollout_tracker *tracker)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_string(&writer, "schema", SCHEMA);
    write_object(&writer, "versions");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        char version[24]; /* as text, since it may be too large for a JSON number */
        snprintf(version, sizeof version, "%" PRId64, tracker->versions[kind]);
        if (tracker->versioned & KIND_BIT(kind))
            write_string(&writer, KINDS[kind].name, version);
    }
    write_object_end(&writer);
    write_array(&writer, "rollouts");
    const struct table_entry *entry = table_next(&tracker->rollouts, NULL);
    for (; entry && out->length < ROLLOUTS_RECORD_BYTES; entry = table_next(&tracker->rollouts, entry))
        write_rollout(&writer, entry->value);
    write_array_end(&writer);
    write_bool(&writer, "whole", tracker->whole && !entry);
    write_object_end(&writer);
}
