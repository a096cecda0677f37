/* A table whose columns are as wide as their content. */
#pragma once

#include "server/output/terminal.h"

enum { TEXT_TABLE_COLUMNS = 12 };

struct text_table_cell {
    const char *text;
    enum style style;
};
struct text_table_row {
    struct text_table_cell cells[TEXT_TABLE_COLUMNS];
    size_t count;
    const char *caption; /* in place of cells: text that starts at the column `count` and widens none */
};

/* Leave `rows` zero. */
struct text_table {
    struct terminal *terminal;
    unsigned numbers; /* a bit for each column that is aligned to the right */
    size_t indent;
    VECTOR(struct text_table_row) rows;
};

void text_table_row(struct text_table *table);
void text_table_cell(struct text_table *table, enum style style, const char *text);
/* A row of plain cells. */
void text_table_texts(struct text_table *table, text_list texts);
/* A dim row, from titles that are separated by `|`. */
void text_table_titles(struct text_table *table, const char *titles);
/* A dim text of its own line. Captions that follow each other at rising columns share the line. */
void text_table_caption(struct text_table *table, size_t column, const char *text);
void text_table_print(const struct text_table *table);
