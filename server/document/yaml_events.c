#include "server/document/yaml_events.h"

#include "server/document/stream.h"
#include "server/document/tree.h"

enum { LONGEST_EXCERPT = 80 };

static int read_input(void *context, unsigned char *bytes, size_t room, size_t *length)
{
    struct yaml_events *events = context;
    struct text_input *input = events->input;
    /* libyaml would gather a scalar of any length. */
    if (events->bytes_read - events->event_bytes > OBJECT_TEXT_LIMIT) {
        error_set(events->error, "a value is larger than %d MiB", OBJECT_TEXT_LIMIT >> 20);
        return yaml_events_locate(events);
    }
    if (input->used == input->chunk.length && !text_input_next(input, events->error))
        return false;
    *length = (size_t)min64((int64_t)room, (int64_t)(input->chunk.length - input->used));
    memcpy(bytes, buffer_text(&input->chunk) + input->used, *length);
    input->used += *length;
    events->bytes_read += *length;
    return true;
}

bool yaml_events_open(struct yaml_events *events, struct text_input *input, struct error *error)
{
    *events = (struct yaml_events){.input = input,
                                   .origin = position_after(input->start, input->chunk.bytes, input->used),
                                   .error = error};
    if (!yaml_parser_initialize(&events->parser))
        return error_set(error, "out of memory");
    yaml_parser_set_encoding(&events->parser, YAML_UTF8_ENCODING);
    yaml_parser_set_input(&events->parser, read_input, events);
    return true;
}

void yaml_events_close(struct yaml_events *events)
{
    yaml_event_delete(&events->event);
    yaml_parser_delete(&events->parser);
}

static struct position position_of(const struct yaml_events *events, yaml_mark_t mark)
{
    return (struct position){events->origin.line + mark.line,
                             mark.column + (mark.line ? 1 : events->origin.column)};
}

size_t yaml_events_line(const struct yaml_events *events)
{
    return position_of(events, events->event.start_mark).line;
}

bool yaml_events_locate(const struct yaml_events *events)
{
    return position_prefix(position_of(events, events->event.start_mark), events->error);
}

/* What pasting from a web page or a chat leaves behind, and is hard to see. */
static const char *unseen_cause(const char *line, size_t length)
{
    if (text_starts_with(line, "```"))
        return "a Markdown fence is no part of the file";
    if (memchr(line, '\t', strspn(line, " \t")))
        return "indent with spaces, not tabs";
    return memmem(line, length, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) ? NO_BREAK_SPACE_ADVICE : NULL;
}

/* Only the action is quoted, never the line, which may hold a secret. */
static bool locate_syntax(const struct yaml_events *events, struct position position)
{
    const char *line = text_input_line(events->input, position.line);
    const char *end = line + strcspn(line, "\r\n");
    const char *action = memmem(line, (size_t)(end - line), "{{", 2);
    const char *cause = unseen_cause(line, (size_t)(end - line));
    if (action) {
        const char *closing = memmem(action, (size_t)(end - action), "}}", 2);
        error_set(events->error, "\"%.*s\" looks like a template that was not rendered (%s)",
                  (int)min64((closing ? closing + 2 : end) - action, LONGEST_EXCERPT), action,
                  events->error->text);
    } else if (cause) {
        error_set(events->error, "%s (%s)", cause, events->error->text);
    }
    return position_prefix(position, events->error);
}

bool yaml_events_locate_syntax(const struct yaml_events *events)
{
    return locate_syntax(events, position_of(events, events->event.start_mark));
}

/* libyaml decodes ahead of its marks, and gives only a byte offset for a bad character. */
static bool locate_character(const struct yaml_events *events)
{
    const struct text_input *input = events->input;
    size_t behind = events->bytes_read - events->parser.problem_offset;
    size_t offset = behind < input->used ? input->used - behind : 0;
    return position_error(position_after(input->start, input->chunk.bytes, offset), events->error,
                          "invalid YAML: %s", events->parser.problem);
}

bool yaml_events_next(struct yaml_events *events)
{
    const yaml_parser_t *parser = &events->parser;
    yaml_event_t next;
    events->event_bytes = events->bytes_read;
    if (yaml_parser_parse(&events->parser, &next)) {
        yaml_event_delete(&events->event);
        events->event = next;
        return true;
    }
    if (parser->error == YAML_MEMORY_ERROR || !parser->problem)
        return error_set(events->error, "out of memory");
    if (parser->error == YAML_READER_ERROR)
        return text_equal(parser->problem, "input error") ? false : locate_character(events);
    if (parser->error == YAML_SCANNER_ERROR && parser->context) {
        /* The scanner can notice a bad token only lines later, so its start is the better place. */
        error_set(events->error, "invalid YAML: %s %s", parser->problem, parser->context);
        return locate_syntax(events, position_of(events, parser->context_mark));
    }
    if (parser->context)
        error_set(events->error, "invalid YAML: %s %s that starts on line %zu", parser->problem,
                  parser->context, position_of(events, parser->context_mark).line);
    else
        error_set(events->error, "invalid YAML: %s", parser->problem);
    return locate_syntax(events, position_of(events, parser->problem_mark));
}

bool yaml_events_skip(struct yaml_events *events, size_t outer_depth)
{
    for (size_t depth = outer_depth + 1; depth > outer_depth;) {
        if (!yaml_events_next(events))
            return false;
        yaml_event_type_t type = events->event.type;
        depth += type == YAML_MAPPING_START_EVENT || type == YAML_SEQUENCE_START_EVENT;
        depth -= type == YAML_MAPPING_END_EVENT || type == YAML_SEQUENCE_END_EVENT;
        if (depth > TEXT_MAX_DEPTH) {
            error_set(events->error, "invalid YAML: " TOO_DEEP);
            return yaml_events_locate(events);
        }
    }
    return true;
}
