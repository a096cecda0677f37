/* Text laid out for standard output. */
#pragma once

#include "policy/headroom/headroom.h"
#include "server/base/buffer.h"

enum style { STYLE_PLAIN, STYLE_BOLD, STYLE_DIM, STYLE_RED, STYLE_YELLOW, STYLE_GREEN };
enum style verdict_style(enum verdict verdict);

/* Everything that is added to a terminal is made printable. */
struct terminal {
    struct arena *arena;
    struct buffer text;
    size_t column;
    size_t width; /* the terminal's, else $COLUMNS, else SIZE_MAX, so that a pipe gets whole lines */
    bool colour, unicode;
};

struct terminal terminal_open(struct arena *arena);
void terminal_free(struct terminal *terminal);

/* The columns that `text` takes once it is printable. */
size_t terminal_measure(const char *text);

void terminal_add(struct terminal *terminal, enum style style, const char *text);
#define terminal_printf(terminal, style, ...)                                                                \
    terminal_add(terminal, style, arena_printf((terminal)->arena, __VA_ARGS__))
/* Spaces up to that column. */
void terminal_move_to(struct terminal *terminal, size_t column);
void terminal_end_line(struct terminal *terminal);
/* Wraps between words, continues at column `indent`, and ends the line. */
void terminal_paragraph(struct terminal *terminal, enum style style, size_t indent, const char *text);
/* The same, with the text as for printf. */
#define terminal_wrapf(terminal, style, indent, ...)                                                         \
    terminal_paragraph(terminal, style, indent, arena_printf((terminal)->arena, __VA_ARGS__))
/* A paragraph for each line, at that column and after a dim label. */
void terminal_labelled_lines(struct terminal *terminal, size_t column, const char *first_label,
                             const char *next_label, text_vector lines);
