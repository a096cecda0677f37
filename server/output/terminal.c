#include "server/output/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/base/environment.h"

enum style verdict_style(enum verdict verdict)
{
    return verdict == VERDICT_FITS ? STYLE_GREEN : verdict == VERDICT_STALLS ? STYLE_RED : STYLE_YELLOW;
}

static size_t output_width(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0)
        return size.ws_col;
    const char *columns = environment_value("COLUMNS");
    long width = columns ? strtol(columns, NULL, 10) : 0;
    return width > 0 ? (size_t)width : SIZE_MAX;
}

static bool locale_is_utf8(void)
{
    static const char *const NAMES[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
        const char *locale = environment_value(NAMES[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

struct terminal terminal_open(struct arena *arena)
{
    bool capable = isatty(STDOUT_FILENO) && !text_equal(environment_value("TERM"), "dumb");
    return (struct terminal){
        .arena = arena,
        .width = output_width(),
        .colour = capable && !environment_value("NO_COLOR"),
        .unicode = capable && locale_is_utf8(),
    };
}

void terminal_free(struct terminal *terminal)
{
    buffer_free(&terminal->text);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xC0) != 0x80;
    return count;
}

size_t terminal_measure(const char *text)
{
    CLEANUP(buffer_free) struct buffer printable = {0};
    buffer_add_printable(&printable, text, false);
    return count_characters(buffer_text(&printable));
}

void terminal_add(struct terminal *terminal, enum style style, const char *text)
{
    static const char *const CODES[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_RED] = "31",
                                        [STYLE_YELLOW] = "33",
                                        [STYLE_GREEN] = "32"};
    bool styled = terminal->colour && style != STYLE_PLAIN;
    if (styled)
        buffer_printf(&terminal->text, "\033[%sm", CODES[style]);
    size_t start = terminal->text.length;
    buffer_add_printable(&terminal->text, text, false);
    terminal->column += count_characters(buffer_text(&terminal->text) + start);
    if (styled)
        buffer_add(&terminal->text, "\033[0m");
}

void terminal_move_to(struct terminal *terminal, size_t column)
{
    for (; terminal->column < column; terminal->column++)
        buffer_add(&terminal->text, " ");
}

void terminal_end_line(struct terminal *terminal)
{
    buffer_add(&terminal->text, "\n");
    terminal->column = 0;
}

/* The bytes of the words that fit in `room` columns, and at least of the first. */
static size_t fitting_length(const struct terminal *terminal, const char *text, size_t room)
{
    if (terminal_measure(text) <= room)
        return strlen(text);
    size_t length = 0;
    for (size_t used = 0; text[length];) {
        size_t word = 1 + strcspn(text + length + 1, " ");
        used += terminal_measure(arena_text(terminal->arena, text + length, word));
        if (used > room && length > 0)
            break;
        length += word;
    }
    return length;
}

void terminal_paragraph(struct terminal *terminal, enum style style, size_t indent, const char *text)
{
    for (;;) {
        size_t length = fitting_length(
            terminal, text, terminal->width > terminal->column ? terminal->width - terminal->column : 0);
        terminal_add(terminal, style, arena_text(terminal->arena, text, length));
        terminal_end_line(terminal);
        text += length + strspn(text + length, " ");
        if (!*text)
            return;
        terminal_move_to(terminal, indent);
    }
}

void terminal_labelled_lines(struct terminal *terminal, size_t column, const char *first_label,
                             const char *next_label, text_vector lines)
{
    FOR_EACH (line, lines) {
        terminal_move_to(terminal, column);
        terminal_add(terminal, STYLE_DIM, line == lines.items ? first_label : next_label);
        terminal_paragraph(terminal, STYLE_PLAIN, terminal->column, *line);
    }
}
