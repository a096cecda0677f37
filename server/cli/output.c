#include "server/cli/output.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "server/base/environment.h"

enum exit_status output_print(const struct buffer *text, enum exit_status status)
{
    if (text->failed) {
        log_write(LOG_ERROR, "out of memory for the output");
        return EXIT_BAD_INPUT;
    }
    if (fwrite(buffer_text(text), 1, text->length, stdout) == text->length && fflush(stdout) == 0)
        return status;
    if (errno != EPIPE) /* a reader such as `head` has seen enough */
        log_write(LOG_ERROR, "cannot write to standard output: %s", strerror(errno));
    return EXIT_BAD_INPUT;
}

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

struct page page_open(struct arena *arena)
{
    bool capable = isatty(STDOUT_FILENO) && !text_equal(environment_value("TERM"), "dumb");
    return (struct page){
        .arena = arena,
        .width = output_width(),
        .colour = capable && !environment_value("NO_COLOR"),
        .unicode = capable && locale_is_utf8(),
    };
}

void page_free(struct page *page)
{
    buffer_free(&page->text);
}

static size_t count_characters(const char *text)
{
    size_t count = 0;
    for (; *text; text++)
        count += ((unsigned char)*text & 0xC0) != 0x80;
    return count;
}

size_t page_measure(const char *text)
{
    CLEANUP(buffer_free) struct buffer printable = {0};
    buffer_add_printable(&printable, text, false);
    return count_characters(buffer_text(&printable));
}

void page_add(struct page *page, enum style style, const char *text)
{
    static const char *const CODES[] = {[STYLE_BOLD] = "1",
                                        [STYLE_DIM] = "2",
                                        [STYLE_RED] = "31",
                                        [STYLE_YELLOW] = "33",
                                        [STYLE_GREEN] = "32"};
    bool styled = page->colour && style != STYLE_PLAIN;
    if (styled)
        buffer_printf(&page->text, "\033[%sm", CODES[style]);
    size_t start = page->text.length;
    buffer_add_printable(&page->text, text, false);
    page->column += count_characters(buffer_text(&page->text) + start);
    if (styled)
        buffer_add(&page->text, "\033[0m");
}

void page_printf(struct page *page, enum style style, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(page->arena, format, arguments);
    va_end(arguments);
    page_add(page, style, text);
}

void page_move_to(struct page *page, size_t column)
{
    for (; page->column < column; page->column++)
        buffer_add(&page->text, " ");
}

void page_end_line(struct page *page)
{
    buffer_add(&page->text, "\n");
    page->column = 0;
}

/* The bytes of the words that fit in `room` columns, and at least of the first. */
static size_t fitting_length(const struct page *page, const char *text, size_t room)
{
    if (page_measure(text) <= room)
        return strlen(text);
    size_t length = 0;
    for (size_t used = 0; text[length];) {
        size_t word = 1 + strcspn(text + length + 1, " ");
        used += page_measure(arena_text(page->arena, text + length, word));
        if (used > room && length > 0)
            break;
        length += word;
    }
    return length;
}

void page_paragraph(struct page *page, enum style style, size_t indent, const char *text)
{
    for (;;) {
        size_t length =
            fitting_length(page, text, page->width > page->column ? page->width - page->column : 0);
        page_add(page, style, arena_text(page->arena, text, length));
        page_end_line(page);
        text += length + strspn(text + length, " ");
        if (!*text)
            return;
        page_move_to(page, indent);
    }
}
