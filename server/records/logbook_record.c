#include "server/records/logbook_record.h"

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

static bool read_course(const struct json *source, struct course *course)
{
    const char *kind = json_string(json_get(source, "kind"));
    int64_t template = 0, strategy = 0, replicas = 0;
    if (!kind || !read_name(source, "namespace", course->ns, sizeof course->ns) ||
        !read_name(source, "name", course->name, sizeof course->name) ||
        !read_name(source, "uid", course->uid, sizeof course->uid) ||
        !read_number(source, "generation", INT64_MAX, &course->generation) ||
        !read_number(source, "lastGeneration", INT64_MAX, &course->last_generation) ||
        !read_number(source, "beganMs", INT64_MAX, &course->began_ms) ||
        !read_number(source, "template", UINT32_MAX, &template) ||
        !read_number(source, "strategy", UINT32_MAX, &strategy) ||
        !read_number(source, "replicas", INT32_MAX, &replicas))
        return false;
    course->kind = kind_named(NULL, kind);
    course->template = (uint32_t) template;
    course->strategy = (uint32_t)strategy;
    course->replicas = (int32_t)replicas;
    course->rescaled = json_is_true(json_get(source, "rescaled"));
    for (enum outcome told = OUTCOME_STALLED; told <= OUTCOME_FAILED; told++)
        if (text_equal(json_string(json_get(source, "told")), outcome_name(told)))
            course->told = told;
    return FOLLOWED_KINDS & KIND_BIT(course->kind);
}

bool logbook_record_read(const char *text, int64_t now_ms, struct logbook *logbook, struct error *error)
{
    if (!text)
        return true;
    CLEANUP(arena_free) struct arena arena = OBJECT_ARENA;
    const struct json *root = json_parse(&arena, text, strlen(text), error);
    if (!text_equal(json_string(json_get(root, "schema")), SCHEMA))
        return error_set(error, LOGBOOK_RECORD_KEY " is not a " SCHEMA " record");
    logbook->whole = json_is_true(json_get(root, "whole"));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        const char *version = json_string(json_get(json_get(root, "versions"), KINDS[kind].name));
        logbook->versions[kind] = version ? strtoll(version, NULL, 10) : 0;
        logbook->versioned |= version ? KIND_BIT(kind) : 0;
    }
    JSON_FOR_EACH (source, json_get(root, "rollouts")) {
        struct course course = {.progressed_ms = now_ms};
        if (!read_course(source, &course)) {
            logbook_free(logbook);
            return error_set(error, LOGBOOK_RECORD_KEY " has a malformed rollout");
        }
        logbook->whole = logbook_add(logbook, &course) && logbook->whole;
    }
    return true;
}

static void write_course(struct writer *writer, const struct course *course)
{
    write_object(writer, NULL);
    write_string(writer, "kind", KINDS[course->kind].name);
    write_string(writer, "namespace", course->ns);
    write_string(writer, "name", course->name);
    write_string(writer, "uid", course->uid);
    write_integer(writer, "generation", course->generation);
    write_integer(writer, "lastGeneration", course->last_generation);
    write_integer(writer, "beganMs", course->began_ms);
    write_integer(writer, "template", course->template);
    write_integer(writer, "strategy", course->strategy);
    write_integer(writer, "replicas", course->replicas);
    write_bool(writer, "rescaled", course->rescaled);
    /* The next leader finds a stall again if it has yet to be announced. */
    write_optional_string(writer, "told", course->notice ? NULL : outcome_name(course->told));
    write_object_end(writer);
}

void logbook_record_write(struct buffer *out, const struct logbook *logbook)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_string(&writer, "schema", SCHEMA);
    write_object(&writer, "versions");
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        char version[24]; /* as text, since it may be too large for a JSON number */
        snprintf(version, sizeof version, "%" PRId64, logbook->versions[kind]);
        if (logbook->versioned & KIND_BIT(kind))
            write_string(&writer, KINDS[kind].name, version);
    }
    write_object_end(&writer);
    write_array(&writer, "rollouts");
    const struct table_entry *entry = table_next(&logbook->courses, NULL);
    for (; entry && out->length < LOGBOOK_RECORD_BYTES; entry = table_next(&logbook->courses, entry))
        write_course(&writer, entry->value);
    write_array_end(&writer);
    write_bool(&writer, "whole", logbook->whole && !entry);
    write_object_end(&writer);
}
