/* libyaml's events from a text file, with errors that say where and why. */
#pragma once

#include <yaml.h>

#include "server/document/text_input.h"

struct yaml_events {
    yaml_parser_t parser;
    yaml_event_t event; /* the current one */
    struct text_input *input;
    struct position origin;         /* where in the file the YAML began */
    size_t bytes_read, event_bytes; /* in all, and when the current event came */
    struct error *error;
};

/* Starts at the unused part of the input. Close it after a failure too. */
bool yaml_events_open(struct yaml_events *events, struct text_input *input, struct error *error) MUST_USE;
bool yaml_events_next(struct yaml_events *events) MUST_USE;
/* Moves from a collection's first event to its last. `outer_depth` collections are around it. */
bool yaml_events_skip(struct yaml_events *events, size_t outer_depth) MUST_USE;
void yaml_events_close(struct yaml_events *events);

/* Of the current event. The second puts it before the error's cause, and returns false. */
size_t yaml_events_line(const struct yaml_events *events);
bool yaml_events_locate(const struct yaml_events *events);
/* The same, but names a template action on that line as the cause, if there is one. */
bool yaml_events_locate_syntax(const struct yaml_events *events);
