/* Turns a JSON line of Berth's log, or an event of the API server's, into an audit record. */
#pragma once

#include "server/audit_report/record.h"
#include "server/document/json.h"

#define BERTH_WEBHOOK "rollouts.berth.internal"
#define BERTH_SCHEMAS "berth.audit."

enum parse_result { PARSED_FOREIGN, PARSED_GOOD, PARSED_BAD };

/* Its text is borrowed from the document and the arena. */
struct log_entry {
    struct arena *arena; /* set by the caller, as is `error` */
    struct error *error;
    struct audit_record record; /* without its keys and the place of its details */
    struct details details;
    const char *object_uid, *template, *generate_name;
    const char *audit_id; /* the API server's name for the request */
};

enum parse_result entry_from_berth(const struct json *line, struct log_entry *entry);
enum parse_result entry_from_api_event(const struct json *event, struct log_entry *entry);

/* The part of an event that concerns Berth: no request or response body, which may hold secrets. */
const struct json *api_event_excerpt(const struct json *event, struct arena *arena);

/* For both readers. */
text_list entry_split_lines(const char *text, struct arena *arena);
/* Derives the fields that a review's line does not state. `change` may be NULL. */
void entry_finish_review(struct log_entry *entry, const char *change);
/* FORECAST_NONE for NULL, and for a word that a later release may add. */
uint8_t entry_forecast(const char *name);
/* The error names `key`. */
bool entry_read_time(const struct json *object, const char *key, struct log_entry *entry);
bool entry_read_choice(const char *key, const char *value, text_list names, uint8_t *choice,
                       struct error *error);
