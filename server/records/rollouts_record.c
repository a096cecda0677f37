#include "server/records/rollouts_record.h"

#include "server/document/stream.h"
#include "server/records/record_rows.h"

const struct record_type ROLLOUTS_RECORD = {ROLLOUTS_KEY, "berth-rollouts", .schema = "berth.rollouts.v1"};

static void read_name(struct record_reader *reader, const struct json *value, char *name, size_t size)
{
    const char *text = read_text(reader, value);
    reader->damaged |= (size_t)snprintf(name, size, "%s", text) >= size;
}

static int64_t read_at_most(struct record_reader *reader, const struct json *value, int64_t most)
{
    int64_t count = read_count(reader, value);
    reader->damaged |= count > most;
    return count;
}

static void read_rollout(struct record_reader *reader, const struct json *source,
                         struct tracked_rollout *tracked)
{
    tracked->kind = kind_named(NULL, read_text(reader, json_get(source, "kind")));
    reader->damaged |= !KINDS[tracked->kind].workload;
    read_name(reader, json_get(source, "namespace"), tracked->ns, sizeof tracked->ns);
    read_name(reader, json_get(source, "name"), tracked->name, sizeof tracked->name);
    read_name(reader, json_get(source, "uid"), tracked->uid, sizeof tracked->uid);
    tracked->generation = read_count(reader, json_get(source, "generation"));
    tracked->last_generation = read_count(reader, json_get(source, "lastGeneration"));
    tracked->began_ms = read_count(reader, json_get(source, "beganMs"));
    tracked->template = (uint32_t)read_at_most(reader, json_get(source, "template"), UINT32_MAX);
    tracked->strategy = (uint32_t)read_at_most(reader, json_get(source, "strategy"), UINT32_MAX);
    tracked->replicas = (int32_t)read_at_most(reader, json_get(source, "replicas"), INT32_MAX);
    tracked->rescaled = json_is_true(json_get(source, "rescaled"));
    for (enum outcome_type reported = OUTCOME_STALLED; reported <= OUTCOME_FAILED; reported++)
        if (text_equal(json_string(json_get(source, "told")), OUTCOME_NAMES[reported]))
            tracked->reported = reported;
}

bool rollouts_record_read(const char *text, int64_t now_ms, struct rollout_tracker *tracker,
                          struct error *error)
{
    if (!text)
        return true;
    CLEANUP(arena_free) struct arena arena = OBJECT_ARENA;
    struct record_reader reader = record_open(&ROLLOUTS_RECORD, text, &arena);
    const struct json *root = reader.root;
    if (!root)
        return error_set(error, "%s", reader.error.text);
    tracker->whole = json_is_true(json_get(root, "whole"));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *version = json_string(json_get(json_get(root, "versions"), KINDS[kind].name));
        tracker->versions[kind] = version ? strtoll(version, NULL, 10) : 0;
        tracker->versioned |= version ? KIND_BIT(kind) : 0;
    }
    JSON_FOR_EACH (source, json_get(root, "rollouts")) {
        struct tracked_rollout tracked = {.progressed_ms = now_ms};
        read_rollout(&reader, source, &tracked);
        if (reader.damaged) {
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
    write_optional_string(writer, "told", tracked->notice ? NULL : OUTCOME_NAMES[tracked->reported]);
    write_object_end(writer);
}

void rollouts_record_write(struct buffer *out, const struct rollout_tracker *tracker)
{
    struct writer writer = record_begin(&ROLLOUTS_RECORD, out);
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
