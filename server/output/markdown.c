#include "server/output/markdown.h"

#include <ctype.h>

/* GitHub rejects a comment of more than 65,536 characters. The last line may end above ALL_BYTES. */
enum { MOST_ROWS = 50, TABLE_BYTES = 15000, ALL_BYTES = 50000, LONGEST_LINE = 2000 };

/*
 * Escaping with backslashes is not enough, since GitHub and GitLab look for mentions, references and links
 * in the rendered text. They leave code spans alone, so every word that is not plainly harmless becomes one.
 */
static bool is_harmless(const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char)word[i];
        bool closes = strspn(word + i, ".:)") >= length - i;
        bool in_number =
            c == '.' && i > 0 && isdigit((unsigned char)word[i - 1]) && isdigit((unsigned char)word[i + 1]);
        if (!isalnum(c) && !strchr("-/,;()'\"", c) && !closes && !in_number)
            return false;
    }
    return true;
}

/* Its fence is longer than any run of backticks inside. A bar would end a table's cell even there. */
static void add_code(struct buffer *out, const char *text, size_t length)
{
    size_t fence = 1;
    for (size_t i = 0, run = 0; i < length; i++) {
        run = text[i] == '`' ? run + 1 : 0;
        fence = run >= fence ? run + 1 : fence;
    }
    for (size_t i = 0; i < fence; i++)
        buffer_add(out, "`");
    buffer_add(out, fence > 1 ? " " : "");
    for (size_t i = 0; i < length; i++)
        if (text[i] == '|')
            buffer_add(out, "\\x7c");
        else
            buffer_append(out, text + i, 1);
    buffer_add(out, fence > 1 ? " " : "");
    for (size_t i = 0; i < fence; i++)
        buffer_add(out, "`");
}

/* On one line, and not so long that it could fill a comment. */
static const char *printable(const char *text, struct arena *arena)
{
    CLEANUP(buffer_free) struct buffer line = {0};
    buffer_add_printable(&line, text, false);
    size_t length = line.length < LONGEST_LINE ? line.length : LONGEST_LINE;
    while (length > 0 && (buffer_text(&line)[length] & 0xC0) == 0x80)
        length--;
    return arena_printf(arena, "%.*s%s", (int)length, buffer_text(&line), length < line.length ? "..." : "");
}

/* Berth's own messages put commands between backticks. */
static size_t command_length(const char *text)
{
    size_t inside = *text == '`' ? strcspn(text + 1, "`") : 0;
    return inside > 0 && text[1] != ' ' && text[1 + inside] == '`' ? inside + 2 : 0;
}

/* It must follow words of Berth's own on its line, so that it cannot begin a list or a command. */
static void add_text(struct buffer *out, const char *text, struct arena *arena)
{
    for (text = printable(text, arena); *text;) {
        size_t length = strcspn(text, " "), opening = *text == '(', command = command_length(text + opening);
        size_t rest = command ? strcspn(text + opening + command, " ") : 0;
        if (command && is_harmless(text + opening + command, rest)) {
            length = opening + command + rest;
            buffer_append(out, text, opening);
            add_code(out, text + opening + 1, command - 2);
            buffer_append(out, text + opening + command, rest);
        } else if (is_harmless(text, length)) {
            buffer_append(out, text, length);
        } else {
            add_code(out, text, length);
        }
        text += length;
        buffer_append(out, text, *text == ' ');
        text += strspn(text, " ");
    }
}

static void add_name(struct buffer *out, const char *name, struct arena *arena)
{
    name = printable(name, arena);
    add_code(out, name, strlen(name));
}

/* Gives the number of rows that it has. */
static size_t add_table(struct buffer *out, const struct markdown_summary *summary, struct arena *arena)
{
    size_t columns = 0, rows = 0;
    buffer_add(out, "\n|");
    for (; columns < COUNT_OF(summary->titles) && summary->titles[columns]; columns++)
        buffer_printf(out, " %s |", summary->titles[columns]);
    buffer_add(out, "\n|");
    for (size_t i = 0; i < columns; i++)
        buffer_add(out, " --- |");
    for (; rows < summary->rows.count && rows < MOST_ROWS && out->length < TABLE_BYTES; rows++) {
        const struct markdown_row *row = &summary->rows.items[rows];
        buffer_add(out, "\n| ");
        add_name(out, row->name, arena);
        for (size_t i = 0; i + 1 < columns; i++) {
            buffer_add(out, " | ");
            add_text(out, row->cells[i] ? row->cells[i] : "", arena);
        }
        buffer_add(out, " |");
    }
    buffer_add(out, "\n");
    if (rows < summary->rows.count)
        buffer_printf(out, "\n%zu more are no worse than these. `-o json` lists them.\n",
                      summary->rows.count - rows);
    return rows;
}

static void add_lines(struct buffer *out, const char *first_label, const char *next_label, text_vector lines,
                      struct arena *arena)
{
    for (size_t i = 0; i < lines.count && out->length < ALL_BYTES; i++) {
        buffer_printf(out, "- %s: ", i ? next_label : first_label);
        add_text(out, lines.items[i], arena);
        buffer_add(out, "\n");
    }
}

static void add_details(struct buffer *out, const struct markdown_row *row, struct arena *arena)
{
    if (row->reasons.count + row->fixes.count + row->notes.count == 0)
        return;
    buffer_add(out, "\n");
    if (row->name) {
        buffer_add(out, "#### ");
        add_name(out, row->name, arena);
        buffer_add(out, "\n\n");
    }
    add_lines(out, "Why", "Why", row->reasons, arena);
    add_lines(out, "**Fix**", "**Or**", row->fixes, arena);
    add_lines(out, "Note", "Note", row->notes, arena);
}

void markdown_write(struct buffer *out, const struct markdown_summary *summary, struct arena *arena)
{
    buffer_add(out, "### Berth: ");
    add_text(out, summary->headline, arena);
    buffer_add(out, summary->notes.count ? "\n\n" : "\n");
    add_lines(out, "Note", "Note", summary->notes, arena);
    size_t rows =
        summary->titles[0] && summary->rows.count ? add_table(out, summary, arena) : summary->rows.count;
    for (size_t i = 0; i < rows && out->length < ALL_BYTES; i++)
        add_details(out, &summary->rows.items[i], arena);
    if (out->length >= ALL_BYTES)
        buffer_add(out, "\nThe rest is left out. `-o json` has all of it.\n");
    buffer_add(out, "\n");
    add_text(out, summary->footer, arena);
    buffer_add(out, "\n");
}
