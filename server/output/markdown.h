/*
 * A summary for a pull request's comment or a job's summary. Whatever text it is given stays text: it cannot
 * make a link, an image, HTML, a mention, a reference to an issue, or one of GitLab's quick actions.
 */
#pragma once

#include "policy/base/arena.h"
#include "server/base/buffer.h"

enum { MARKDOWN_CELLS = 4 };

/* A row of the table, and the lines that stand under its name below the table. */
struct markdown_row {
    const char *name;
    const char *cells[MARKDOWN_CELLS]; /* those after the name, as far as there are titles; NULL is empty */
    text_vector reasons, fixes, notes;
};

struct markdown_summary {
    const char *headline, *footer;
    const char *titles[1 + MARKDOWN_CELLS]; /* without any there is no table, and the rows have no names */
    VECTOR(struct markdown_row) rows;       /* the gravest first, since the last may be left out */
    text_vector notes;
};

void markdown_write(struct buffer *out, const struct markdown_summary *summary, struct arena *arena);
