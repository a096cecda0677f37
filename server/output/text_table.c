#include "server/output/text_table.h"

enum { GAP = 2 };

void text_table_row(struct text_table *table)
{
    APPEND(table->terminal->arena, table->rows, {.count = 0});
}

void text_table_cell(struct text_table *table, enum style style, const char *text)
{
    struct text_table_row *row = &table->rows.items[table->rows.count - 1];
    if (row->count < TEXT_TABLE_COLUMNS)
        row->cells[row->count++] = (struct text_table_cell){text ? text : "", style};
}

void text_table_texts(struct text_table *table, text_list texts)
{
    text_table_row(table);
    FOR_EACH (text, texts)
        text_table_cell(table, STYLE_PLAIN, *text);
}

void text_table_titles(struct text_table *table, const char *titles)
{
    text_table_row(table);
    while (*titles) {
        size_t length = strcspn(titles, "|");
        text_table_cell(table, STYLE_DIM, arena_text(table->terminal->arena, titles, length));
        titles += length + (titles[length] == '|');
    }
}

void text_table_caption(struct text_table *table, size_t column, const char *text)
{
    APPEND(table->terminal->arena, table->rows, {.count = column, .caption = text});
}

static void print_cells(const struct text_table *table, const struct text_table_row *row,
                        const size_t *starts)
{
    for (size_t column = 0; column < row->count; column++) {
        const struct text_table_cell *cell = &row->cells[column];
        if (!cell->text[0])
            continue;
        bool right = table->numbers >> column & 1;
        terminal_move_to(table->terminal,
                         right ? starts[column + 1] - GAP - terminal_measure(cell->text) : starts[column]);
        terminal_add(table->terminal, cell->style, cell->text);
    }
}

void text_table_print(const struct text_table *table)
{
    size_t starts[TEXT_TABLE_COLUMNS + 1] = {table->indent};
    for (size_t column = 0; column < TEXT_TABLE_COLUMNS; column++) {
        int64_t width = 0;
        FOR_EACH (row, table->rows)
            if (!row->caption && column < row->count)
                width = max64(width, (int64_t)terminal_measure(row->cells[column].text));
        starts[column + 1] = starts[column] + (size_t)width + GAP;
    }
    FOR_EACH (row, table->rows) {
        if (row->caption) {
            terminal_move_to(table->terminal, starts[row->count]);
            terminal_add(table->terminal, STYLE_DIM, row->caption);
        } else {
            print_cells(table, row, starts);
        }
        bool last = row == &table->rows.items[table->rows.count - 1];
        if (last || !row->caption || !row[1].caption || row[1].count <= row->count)
            terminal_end_line(table->terminal);
    }
}
