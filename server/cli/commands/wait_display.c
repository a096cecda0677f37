#include "server/cli/commands/wait_display.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/base/environment.h"
#include "server/document/writer.h"

#define WAIT_SCHEMA "berth.wait.v1"
#define HEARTBEAT_MS MINUTE_MS /* some CI systems end a job that is silent */
enum { ITEM_COLUMN = 2, NAME_COLUMN = 13, DEFAULT_ROWS = 24 };

static const struct {
    const char *name;
    enum exit_status status;
} RESULTS[] = {[WAIT_READY] = {"ready", EXIT_GO_AHEAD},
               [WAIT_TIMED_OUT] = {"timeout", EXIT_WOULD_STALL},
               [WAIT_FAILED] = {"failed", EXIT_WOULD_STALL},
               [WAIT_UNKNOWN] = {"unknown", EXIT_BAD_INPUT}};
static const enum style STYLES[] = {
    [READINESS_READY] = STYLE_GREEN, [READINESS_WAITING] = STYLE_YELLOW, [READINESS_FAILED] = STYLE_RED};

size_t wait_count(const struct wait_poll *poll, enum readiness readiness)
{
    size_t count = 0;
    FOR_EACH (item, poll->items)
        count += item->readiness == readiness;
    return count;
}

struct wait_display wait_display_open(bool json)
{
    /* Some CI systems give their jobs a terminal, and keep every redraw in the log. */
    bool live = !json && isatty(STDOUT_FILENO) && !text_equal(environment_value("TERM"), "dumb") &&
                !environment_value("CI");
    return (struct wait_display){.json = json, .live = live};
}

void wait_display_free(struct wait_display *display)
{
    arena_free(&display->arenas[0]);
    arena_free(&display->arenas[1]);
}

static struct arena *begin_update(struct wait_display *display)
{
    display->current = !display->current;
    struct arena *arena = &display->arenas[display->current];
    arena_reset(arena);
    display->printed[display->current] = (struct table){.arena = arena};
    return arena;
}

/* `text` must be in the update's arena. */
static bool is_new_line(struct wait_display *display, const char *text)
{
    table_put(&display->printed[display->current], text, display);
    return !table_get(&display->printed[!display->current], text);
}

static struct time_text seconds_text(int64_t duration_ms)
{
    return duration_ms < SECOND_MS ? (struct time_text){"0s"} : duration_format(duration_ms);
}

static bool all_ready(const struct wait_state *state)
{
    return state->poll.items.count > 0 &&
           wait_count(&state->poll, READINESS_READY) == state->poll.items.count;
}

static const char *tally(const struct wait_state *state, struct arena *arena)
{
    if (!state->has_poll)
        return "no answer from the cluster";
    if (state->poll.items.count == 0)
        return state->result == WAIT_READY ? "none to wait for" : "nothing found";
    return arena_printf(arena, "%zu of %zu ready", wait_count(&state->poll, READINESS_READY),
                        state->poll.items.count);
}

static const char *timed_tally(const struct wait_state *state, struct arena *arena)
{
    if (!all_ready(state) || !state->target->stable_ms || state->result == WAIT_READY)
        return tally(state, arena);
    return arena_printf(arena, "%s, stable for %s of %s", tally(state, arena),
                        seconds_text(state->held_ms).text, duration_format(state->target->stable_ms).text);
}

static void add_explanation(struct terminal *terminal, const struct wait_item *item)
{
    FOR_EACH (line, item->explanation) {
        terminal_move_to(terminal, NAME_COLUMN + 2);
        terminal_paragraph(terminal, STYLE_DIM, NAME_COLUMN + 4, *line);
    }
}

static const char *item_text(const struct wait_item *item, struct arena *arena)
{
    return arena_printf(arena, "%s %s: %s", item->kind, item->name, item->detail);
}

static void add_items(struct terminal *terminal, const struct wait_state *state, enum readiness readiness)
{
    FOR_EACH (item, state->poll.items) {
        if (item->readiness != readiness)
            continue;
        terminal_move_to(terminal, ITEM_COLUMN);
        terminal_add(terminal, STYLES[readiness], item->state);
        terminal_move_to(terminal, NAME_COLUMN);
        terminal_paragraph(terminal, STYLE_PLAIN, NAME_COLUMN + 2, item_text(item, terminal->arena));
        add_explanation(terminal, item);
    }
}

static void add_idle_items(struct terminal *terminal, const struct wait_state *state)
{
    FOR_EACH (item, state->poll.items)
        if (item->idle) {
            terminal_move_to(terminal, ITEM_COLUMN);
            terminal_wrapf(terminal, STYLE_PLAIN, ITEM_COLUMN + 2, "counted as ready: %s",
                           item_text(item, terminal->arena));
        }
}

static void erase(struct wait_display *display, struct buffer *out)
{
    if (display->lines_drawn)
        buffer_printf(out, "\033[%zuA\r\033[J", display->lines_drawn);
    display->lines_drawn = 0;
}

/* A line that scrolls away or wraps could not be erased, so the text is cut to the window. */
static void draw(struct wait_display *display, const struct terminal *terminal, struct buffer *out)
{
    struct winsize size;
    size_t rows =
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row > 0 ? size.ws_row : DEFAULT_ROWS;
    buffer_add(out, "\033[?7l");
    const char *line = buffer_text(&terminal->text);
    for (const char *end; display->lines_drawn + 1 < rows && (end = strchr(line, '\n')); line = end + 1) {
        buffer_append(out, line, (size_t)(end + 1 - line));
        display->lines_drawn++;
    }
    buffer_add(out, "\033[?7h");
}

static void add_live(struct terminal *terminal, const struct wait_state *state)
{
    terminal_wrapf(terminal, STYLE_BOLD, 2, "Waiting for %s: %s (%s)", state->target->subject,
                   timed_tally(state, terminal->arena), seconds_text(state->elapsed_ms).text);
    if (state->error)
        terminal_wrapf(terminal, STYLE_RED, 2, "trying again: %s", state->error);
    add_items(terminal, state, READINESS_WAITING);
    add_items(terminal, state, READINESS_READY);
}

static void add_stamped(struct terminal *terminal, const struct wait_state *state, const char *text)
{
    terminal_printf(terminal, STYLE_PLAIN, "[%s] %s", seconds_text(state->elapsed_ms).text, text);
    terminal_end_line(terminal);
}

static void add_changes(struct wait_display *display, struct terminal *terminal,
                        const struct wait_state *state)
{
    struct arena *arena = terminal->arena;
    FOR_EACH (item, state->poll.items) {
        const char *text = item_text(item, arena);
        if (is_new_line(display, arena_printf(arena, "%s\n%s", text,
                                              arena_join(arena, text_list_of(item->explanation), "\n")))) {
            add_stamped(terminal, state, text);
            FOR_EACH (line, item->explanation)
                add_stamped(terminal, state, arena_printf(arena, "  %s", *line));
        }
    }
    bool changed = is_new_line(display, arena_copy(arena, tally(state, arena)));
    if (changed || state->held_ms < display->held_ms ||
        state->elapsed_ms - display->printed_ms >= HEARTBEAT_MS)
        add_stamped(
            terminal, state,
            arena_printf(arena, "waiting for %s: %s", state->target->subject, timed_tally(state, arena)));
    display->held_ms = state->held_ms;
    if (terminal->text.length)
        display->printed_ms = state->elapsed_ms;
}

/* Progress is not worth failing for. If the output is broken, the result will say so. */
static void flush(struct buffer *out)
{
    fwrite(buffer_text(out), 1, out->length, stdout);
    fflush(stdout);
    buffer_clear(out);
}

static void warn(struct wait_display *display, const char *text)
{
    if (!is_new_line(display, text))
        return;
    CLEANUP(buffer_free) struct buffer out = {0};
    erase(display, &out);
    flush(&out);
    buffer_add_printable(&out, text, false);
    fprintf(stderr, "berth: warning: %s\n", buffer_text(&out));
}

static void warn_of_poll(struct wait_display *display, const struct wait_state *state, struct arena *arena)
{
    FOR_EACH (warning, state->poll.warnings)
        warn(display, arena_copy(arena, *warning));
}

void wait_display_progress(struct wait_display *display, const struct wait_state *state)
{
    struct arena *arena = begin_update(display);
    warn_of_poll(display, state, arena);
    if (state->error && !display->live)
        warn(display, arena_printf(arena, "trying again: %s", state->error));
    CLEANUP(terminal_free) struct terminal terminal = terminal_open(arena);
    CLEANUP(buffer_free) struct buffer out = {0};
    if (display->live) {
        add_live(&terminal, state);
        erase(display, &out);
        draw(display, &terminal, &out);
        flush(&out);
    } else if (!display->json) {
        add_changes(display, &terminal, state);
        flush(&terminal.text);
    }
}

static void write_result(struct buffer *out, const struct wait_state *state, const char *summary)
{
    struct writer writer = {.out = out, .indented = true};
    write_object(&writer, NULL);
    write_string(&writer, "schema", WAIT_SCHEMA);
    write_bool(&writer, "ok", state->result == WAIT_READY);
    write_string(&writer, "result", RESULTS[state->result].name);
    write_string(&writer, "summary", summary);
    write_integer(&writer, "elapsedMs", state->elapsed_ms);
    write_string(&writer, "error", state->error);
    write_array(&writer, "objects");
    FOR_EACH (item, state->poll.items) {
        write_object(&writer, NULL);
        write_string(&writer, "kind", item->kind);
        write_string(&writer, "namespace", state->target->ns);
        write_string(&writer, "name", item->name);
        write_bool(&writer, "ready", item->readiness == READINESS_READY);
        write_bool(&writer, "idle", item->idle);
        write_string(&writer, "state", item->state);
        write_string(&writer, "detail", item->detail);
        write_texts(&writer, "explanation", text_list_of(item->explanation));
        write_object_end(&writer);
    }
    write_array_end(&writer);
    write_object_end(&writer);
    buffer_add(out, "\n");
}

enum exit_status wait_display_result(struct wait_display *display, const struct wait_state *state)
{
    static const char *const OPENINGS[] = {[WAIT_READY] = "Ready",
                                           [WAIT_TIMED_OUT] = "Timed out",
                                           [WAIT_FAILED] = "Failed",
                                           [WAIT_UNKNOWN] = "Gave up"};
    struct arena *arena = begin_update(display);
    warn_of_poll(display, state, arena);
    const char *summary =
        arena_printf(arena, "%s after %s waiting for %s: %s.", OPENINGS[state->result],
                     seconds_text(state->elapsed_ms).text, state->target->subject, timed_tally(state, arena));
    CLEANUP(terminal_free) struct terminal terminal = terminal_open(arena);
    erase(display, &terminal.text);
    if (display->json) {
        write_result(&terminal.text, state, summary);
    } else {
        terminal_paragraph(&terminal, state->result == WAIT_READY ? STYLE_GREEN : STYLE_RED, 2, summary);
        add_items(&terminal, state, READINESS_FAILED);
        add_items(&terminal, state, READINESS_WAITING);
        add_idle_items(&terminal, state);
    }
    enum exit_status status = output_print(&terminal.text, RESULTS[state->result].status);
    if (state->error)
        log_write(LOG_ERROR, "%s", state->error);
    return status;
}
