#include "server/output/text_table.h"

enum { GAP = 2 };

void text_table_row(struct text_table *text_table)
{
    APPEND(text_table->terminal->arena, text_table->rows, {.count = 0});
}

void text_table_cell(struct text_table *text_table, enum style style, const char *text)
{
    struct text_table_row *row = &text_table->rows.items[text_table->rows.count - 1];
    if (row->count < TEXT_TABLE_COLUMNS)
        row->cells[row->count++] = (struct text_table_cell){text ? text : "", style};
}

void text_table_texts(struct text_table *text_table, text_list texts)
{
    text_table_row(text_table);
    FOR_EACH (text, texts)
        text_table_cell(text_table, STYLE_PLAIN, *text);
}

void text_table_titles(struct text_table *text_table, const char *titles)
{
    text_table_row(text_table);
    while (*titles) {
        size_t length = strcspn(titles, "|");
        text_table_cell(text_table, STYLE_DIM, arena_text(text_table->terminal->arena, titles, length));
        titles += length + (titles[length] == '|');
    }
}

void text_table_caption(struct text_table *text_table, size_t column, const char *text)
{
    APPEND(text_table->terminal->arena, text_table->rows, {.count = column, .caption = text});
}

static void print_cells(const struct text_table *text_table, const struct text_table_row *row,
                        const size_t *starts)
{
    for (size_t column = 0; column < row->count; column++) {
        const struct text_table_cell *cell = &row->cells[column];
        if (!cell->text[0])
            continue;
        bool right = text_table->numbers >> column & 1;
        terminal_move_to(text_table->terminal,
                         right ? starts[column + 1] - GAP - terminal_measure(cell->text) : starts[column]);
        terminal_add(text_table->terminal, cell->style, cell->text);
    }
}

void text_table_print(const struct text_table *text_table)
{
    size_t starts[TEXT_TABLE_COLUMNS + 1] = {text_table->indent};
    for (size_t column = 0; column < TEXT_TABLE_COLUMNS; column++) {
        int64_t width = 0;
        FOR_EACH (row, text_table->rows)
            if (!row->caption && column < row->count)
                width = max64(width, (int64_t)terminal_measure(row->cells[column].text));
        starts[column + 1] = starts[column] + (size_t)width + GAP;
    }
    FOR_EACH (row, text_table->rows) {
        if (row->caption) {
            terminal_move_to(text_table->terminal, starts[row->count]);
            terminal_add(text_table->terminal, STYLE_DIM, row->caption);
        } else {
            print_cells(text_table, row, starts);
        }
        bool last = row == &text_table->rows.items[text_table->rows.count - 1];
        if (last || !row->caption || !row[1].caption || row[1].count <= row->count)
            terminal_end_line(text_table->terminal);
    }
}
