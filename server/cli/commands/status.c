#include "server/cli/commands/status.h"

#include "server/base/clock.h"

#define STATUS_SCHEMA "berth.status.v1"

static const struct status_section *const SECTIONS[] = {&STAGGER_SECTION, &NODES_SECTION,
                                                        &SUSPENSION_SECTION};
enum { SECTION_COUNT = COUNT_OF(SECTIONS), INDENT = 2 };

struct grid status_grid(struct page *page, const char *titles)
{
    struct grid grid = {page, .indent = INDENT};
    grid_titles(&grid, titles);
    return grid;
}

void status_print_grid(const struct grid *grid)
{
    if (grid->rows.count > 1) {
        grid_print(grid);
        return;
    }
    page_move_to(grid->page, INDENT);
    page_add(grid->page, STYLE_DIM, "none");
    page_end_line(grid->page);
}

static enum exit_status print_text(const struct status *status, const void *const *contents)
{
    CLEANUP(page_free) struct page page = page_open(status->arena);
    for (size_t i = 0; i < SECTION_COUNT; i++) {
        if (page.text.length)
            page_end_line(&page);
        page_add(&page, STYLE_BOLD, SECTIONS[i]->title);
        page_end_line(&page);
        SECTIONS[i]->write_text(status, contents[i], &page);
    }
    return output_print(&page.text, EXIT_GO_AHEAD);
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
