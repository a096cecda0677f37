/* The API server logs one event for each stage of a request, with the annotations of its first review. */
#include <stdlib.h>

#include "policy/base/timestamp.h"
#include "policy/model/kind.h"
#include "server/audit_report/entry.h"
#include "server/document/writer.h"

#define ANNOTATION(key) BERTH_WEBHOOK "/" key
#define DENIAL "admission webhook \"" BERTH_WEBHOOK "\" denied the request: "
#define FAILED_OPEN "failed-open.validating.webhook.admission.k8s.io/"

enum { CREATED = 201, FIRST_FAILURE = 300, TOO_MANY_REQUESTS = 429 };

static const char *first_of(const char *text, const char *fallback)
{
    return text && text[0] ? text : fallback;
}

static const char *annotation(const struct json *event, const char *key)
{
    return json_get_string(json_get(event, "annotations"), key);
}

static bool failed_open(const struct json *event)
{
    JSON_FOR_EACH (member, json_get(event, "annotations"))
        if (text_starts_with(json_key(member), FAILED_OPEN) && text_equal(json_string(member), BERTH_WEBHOOK))
            return true;
    return false;
}

static const char *kind_of(const char *resource)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (text_equal(KINDS[kind].plural, resource))
            return KINDS[kind].name;
    return first_of(resource, "");
}

/* Read from the URI, because a failed webhook call leaves no annotation. */
static bool asks_for_dry_run(const char *uri)
{
    const char *query = uri ? strchr(uri, '?') : NULL;
    return query && (text_starts_with(query, "?dryRun=All") || strstr(query, "&dryRun=All"));
}

static void read_request(const struct json *event, struct log_entry *entry)
{
    struct audit_record *record = &entry->record;
    struct details *details = &entry->details;
    entry->audit_id = first_of(json_string_at(event, "auditID"), "");
    entry->object_uid = annotation(event, ANNOTATION("objectUid"));
    entry->template = annotation(event, ANNOTATION("template"));
    /* A webhook is told of the impersonated user only. */
    record->user = first_of(json_string_at(event, "impersonatedUser.username"),
                            first_of(json_string_at(event, "user.username"), ""));
    record->ns = first_of(json_string_at(event, "objectRef.namespace"), "");
    record->dry_run = asks_for_dry_run(json_string_at(event, "requestURI"));
    details->uid = first_of(annotation(event, ANNOTATION("uid")), entry->audit_id);
    details->kind = kind_of(json_string_at(event, "objectRef.resource"));
    details->name = first_of(annotation(event, ANNOTATION("name")),
                             first_of(json_string_at(event, "objectRef.name"), ""));
    details->subresource = json_string_at(event, "objectRef.subresource");
}

static void read_response(const struct json *event, struct log_entry *entry)
{
    int64_t code, seconds;
    if (!json_integer(json_at(event, "responseStatus.code"), &code))
        code = 0;
    if (json_integer(json_at(event, "responseStatus.details.retryAfterSeconds"), &seconds) && seconds >= 0)
        entry->record.amount = saturating_multiply(seconds, SECOND_MS);
    /* A server-side apply is a patch even when it creates. */
    bool creates = text_equal(json_string_at(event, "verb"), "create") || code == CREATED;
    entry->details.operation = creates ? "CREATE" : "UPDATE";

    /* Any other failure's message may quote the object. The denial may be that of a later review. */
    const char *message = json_string_at(event, "responseStatus.message");
    if (text_starts_with(message, DENIAL)) {
        entry->details.reasons = entry_split_lines(message + strlen(DENIAL), entry->arena);
        entry->record.answer = code == TOO_MANY_REQUESTS ? DECISION_DELAYED : DECISION_REFUSED;
    }
    entry->record.has_event = true;
    entry->record.failed = record_admits(&entry->record) && code >= FIRST_FAILURE;
}

static bool read_annotations(const struct json *event, struct audit_record *record, struct error *error)
{
    record->mode = annotation(event, ANNOTATION("mode"));
    record->rule = annotation(event, ANNOTATION("rule"));
    record->cause = annotation(event, ANNOTATION("cause"));
    record->forecast = entry_forecast(annotation(event, ANNOTATION("forecast")));

    record->generation =
        max64(0, strtoll(first_of(annotation(event, ANNOTATION("generation")), ""), NULL, 10));
    if (!entry_read_choice("verdict", annotation(event, ANNOTATION("verdict")), VERDICT_NAMES,
                           &record->verdict, error) ||
        !entry_read_choice("decision", annotation(event, ANNOTATION("decision")), DECISION_NAMES,
                           &record->answer, error))
        return false;
    const char *would_refuse = annotation(event, ANNOTATION("wouldRefuse"));
    record->would_refuse = would_refuse ? text_equal(would_refuse, "true")
                                        : record->answer == DECISION_REFUSED ||
                                              (record->verdict == VERDICT_STALLS && !record->rule);
    return true;
}

enum parse_result entry_from_api_event(const struct json *event, struct log_entry *entry)
{
    const char *stage = json_string_at(event, "stage");
    bool answered = annotation(event, ANNOTATION("verdict")), unanswered = failed_open(event);
    if (!(text_equal(stage, "ResponseComplete") || text_equal(stage, "Panic")) || !(answered || unanswered))
        return PARSED_FOREIGN;
    entry->record = (struct audit_record){
        .type = RECORD_API_EVENT, .amount = -1, .answer = DECISION_FAILED_OPEN, .verdict = VERDICT_UNKNOWN};
    if (!entry_read_time(event, "requestReceivedTimestamp", entry) ||
        (answered && !read_annotations(event, &entry->record, entry->error)))
        return PARSED_BAD;
    read_request(event, entry);
    read_response(event, entry);
    entry_finish_review(entry, annotation(event, ANNOTATION("change")));
    return PARSED_GOOD;
}

const struct json *api_event_excerpt(const struct json *event, struct arena *arena)
{
    static const char *const KEPT[] = {"auditID",   "requestReceivedTimestamp",
                                       "verb",      "requestURI",
                                       "user",      "impersonatedUser",
                                       "sourceIPs", "userAgent",
                                       "objectRef", "annotations"};
    CLEANUP(buffer_free) struct buffer text = {0};
    struct writer writer = {.out = &text};
    write_object(&writer, NULL);
    for (size_t i = 0; i < COUNT_OF(KEPT); i++)
        if (json_get(event, KEPT[i]))
            write_json(&writer, KEPT[i], json_get(event, KEPT[i]));
    write_object(&writer, "responseStatus");
    write_json(&writer, "code", json_at(event, "responseStatus.code"));
    write_object_end(&writer);
    write_object_end(&writer);
    struct error unused;
    return json_parse(arena, buffer_text(&text), text.length, &unused);
}
