#include "server/cli/commands/status.h"

#include "server/base/clock.h"

#define STATUS_SCHEMA "berth.status.v1"

static const struct status_section *const SECTIONS[] = {&STAGGER_SECTION, &NODES_SECTION,
                                                        &SUSPENSION_SECTION};
enum { SECTION_COUNT = COUNT_OF(SECTIONS), INDENT = 2 };

struct text_table status_text_table(struct terminal *terminal, const char *titles)
{
    struct text_table text_table = {terminal, .indent = INDENT};
    text_table_titles(&text_table, titles);
    return text_table;
}

void status_print_text_table(const struct text_table *text_table)
{
    if (text_table->rows.count > 1) {
        text_table_print(text_table);
        return;
    }
    terminal_move_to(text_table->terminal, INDENT);
    terminal_add(text_table->terminal, STYLE_DIM, "none");
    terminal_end_line(text_table->terminal);
}

static enum exit_status print_text(const struct status *status, const void *const *contents)
{
    CLEANUP(terminal_free) struct terminal terminal = terminal_open(status->arena);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (terminal.text.length)
            terminal_end_line(&terminal);
        terminal_add(&terminal, STYLE_BOLD, SECTIONS[i]->title);
        terminal_end_line(&terminal);
        SECTIONS[i]->write_text(status, contents[i], &terminal);
    }
    return output_print(&terminal.text, EXIT_GO_AHEAD);
}

static enum exit_status print_json(const struct status *status, const void *const *contents)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    struct writer writer = {.out = &text, .indented = true};
    write_object(&writer, NULL);
    write_string(&writer, "schema", STATUS_SCHEMA);
    write_string(&writer, "time", timestamp_format(status->now_ms).text);
    for (size_t i = 0; i < SECTION_COUNT; i++)
        SECTIONS[i]->write_json(status, contents[i], &writer, SECTIONS[i]->key);
    write_object_end(&writer);
    buffer_add(&text, "\n");
    return output_print(&text, EXIT_GO_AHEAD);
}

enum exit_status command_status(struct invocation *invocation)
{
    struct error error;
    CLEANUP(source_close) struct source source = {0};
    if (flag_given(&invocation->arguments, FLAG_NAMESPACE))
        invocation->config.berth_namespace = command_own_namespace(&invocation->arguments);
    if (!source_open_flags(&source, &invocation->arguments, &error) ||
        !source_read(&source, &invocation->config, &error))
        return command_failed(&error);
    struct status status = {invocation->arena, &invocation->config, &source,
                            command_own_namespace(&invocation->arguments), clock_now_ms()};
    const void *contents[SECTION_COUNT];
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        contents[i] = SECTIONS[i]->read(&status, &error);
        if (!contents[i])
            return command_failed(&error);
    }
    return command_wants_json(invocation) ? print_json(&status, contents) : print_text(&status, contents);
}
