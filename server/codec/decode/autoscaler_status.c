/*
 * The cluster autoscaler's status ConfigMap: YAML from 1.30 (clusterstate/api/types.go), and text before
 * that. A status that cannot be read has no groups, and never fails the decoding.
 */
#include <stdlib.h>

#include "policy/base/timestamp.h"
#include "server/codec/decode/decoder.h"
#include "server/document/documents.h"

/* Matching nodes to groups takes time for each pair, so a longer list counts as unreadable. */
enum { MOST_GROUPS = 1000, LONGEST_ERROR = 200 };

typedef VECTOR(struct scaling_group) group_list;

/* As Go prints a time: 2027-01-05 10:30:00.5 +0000 UTC. 0 for anything else. */
static int64_t go_time(struct arena *arena, const char *text)
{
    const char *clock = text ? strchr(text, ' ') : NULL, *offset = clock ? strchr(clock + 1, ' ') : NULL;
    int64_t time_ms;
    if (!offset || strnlen(offset, strlen(" +0000")) < strlen(" +0000"))
        return 0;
    const char *standard =
        arena_printf(arena, "%.*s%.3s:%.2s", (int)(offset - text), text, offset + 1, offset + 4);
    return timestamp_parse(standard, &time_ms) ? time_ms : 0;
}

static const char *shortened(struct arena *arena, const char *text)
{
    size_t length = strnlen(text, LONGEST_ERROR);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    return arena_printf(arena, "%.*s%s", (int)length, text, text[length] ? "..." : "");
}

static void read_yaml_group(struct decoder *decoder, const struct json *source, struct scaling_group *group)
{
    const struct json *health = read_mapping(decoder, source, "health");
    const struct json *counts = read_mapping(decoder, health, "nodeCounts");
    const struct json *registered = read_mapping(decoder, counts, "registered");
    const struct json *scale_up = read_mapping(decoder, source, "scaleUp");
    const char *error = json_string(json_at(scale_up, "backoffInfo.errorMessage"));
    group->name = read_required_text(decoder, source, "name");
    group->target = read_count(decoder, health, "cloudProviderTarget", 0);
    group->max_size = read_count(decoder, health, "maxSize", -1);
    group->registered = read_count(decoder, registered, "total", 0);
    group->not_started = read_count(decoder, registered, "notStarted", 0);
    group->never_registered = read_count(decoder, counts, "longUnregistered", 0);
    group->unhealthy = field_is(health, "status", "Unhealthy");
    group->backing_off = field_is(scale_up, "status", "Backoff");
    group->error = error && *error ? keep_text(decoder, shortened(decoder->arena, error)) : NULL;
}

static group_list read_yaml(struct decoder *decoder, const char *text, struct autoscaler_status *status)
{
    group_list groups = {0};
    const struct json *root;
    if (!document_parse(decoder->arena, text, &root, decoder->error))
        return groups;
    status->unhealthy = field_is(json_at(root, "clusterWide.health"), "status", "Unhealthy");
    JSON_FOR_EACH (source, read_mappings(decoder, root, "nodeGroups"))
        read_yaml_group(decoder, source, PUSH(decoder->arena, groups));
    return groups;
}

/* What follows "Key:" and its spaces, or NULL if the line is about something else. */
static const char *value_of(const char *line, const char *key)
{
    line += strspn(line, " ");
    return text_starts_with(line, key) ? line + strlen(key) + strspn(line + strlen(key), " ") : NULL;
}

/* The number after `key`, which includes the space before it, so that "ready=" is not found in "unready=". */
static int32_t counter(const char *line, const char *key, int32_t fallback)
{
    const char *found = strstr(line, key);
    char *end;
    long long count = found ? strtoll(found + strlen(key), &end, 10) : -1;
    return count >= 0 && count <= INT32_MAX && end != found + strlen(key) ? (int32_t)count : fallback;
}

static void read_group_line(const char *line, struct scaling_group *group)
{
    const char *health = value_of(line, "Health:");
    group->backing_off = group->backing_off || text_starts_with(value_of(line, "ScaleUp:"), "Backoff");
    if (!health)
        return;
    group->unhealthy = text_starts_with(health, "Unhealthy");
    group->target = counter(health, " cloudProviderTarget=", 0);
    group->max_size = counter(health, " maxSize=", -1);
    group->registered = counter(health, " registered=", 0);
    group->not_started = counter(health, " notStarted=", 0);
    group->never_registered = counter(health, " longUnregistered=", 0);
}

static group_list read_plain_text(struct decoder *decoder, const char *text, struct autoscaler_status *status)
{
    group_list groups = {0};
    char *rest = arena_copy(decoder->arena, text);
    for (const char *line; (line = strsep(&rest, "\r\n"));) {
        const char *name = value_of(line, "Name:");
        if (name) {
            struct scaling_group *group = PUSH(decoder->arena, groups);
            group->name = keep_text(decoder, name);
            group->max_size = -1;
        } else if (groups.count > 0) {
            read_group_line(line, &groups.items[groups.count - 1]);
        } else if (text_starts_with(value_of(line, "Health:"), "Unhealthy")) {
            status->unhealthy = true;
        }
    }
    return groups;
}

void read_autoscaler_status(struct decoder *outer, void *object)
{
    struct autoscaler_status *status = object;
    struct error ignored;
    struct decoder lenient = *outer, *decoder = &lenient;
    lenient.error = &ignored;
    status->updated_ms =
        go_time(decoder->arena, read_annotation(decoder, decoder->document, STATUS_UPDATED_KEY));
    const char *text = json_string(json_at(decoder->document, "data.status"));
    if (!text || !*text)
        return;
    group_list groups = strstr(text, "Cluster-wide:\n") ? read_plain_text(decoder, text, status)
                                                        : read_yaml(decoder, text, status);
    FOR_EACH (group, groups)
        if (group->max_size < 0 || !*group->name)
            return;
    if (!decoder->failed && groups.count <= MOST_GROUPS)
        KEEP(decoder, status->groups, groups);
}
