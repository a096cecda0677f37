/* Splits a command line as kubectl and Helm do: --name=value, --name value, -nvalue, -n=value, -An value. */
#pragma once

#include "policy/base/arena.h"

enum word_type { WORD_PLAIN, WORD_FLAG, WORD_AFTER_DASHES };

struct word {
    enum word_type type;
    const char *text; /* for a flag, `--name` or `-n` */
};

/* Set `arena` and `words`, and leave the rest zero. */
struct word_reader {
    struct arena *arena;
    text_list words;
    size_t next;
    const char *attached; /* what follows the current flag's name in its word */
    bool after_dashes;
};

/* False at the end. After a flag, call word_value once. */
bool word_next(struct word_reader *reader, struct word *word) MUST_USE;
/* NULL when a value is needed and the line has ended. A switch that stands alone gives "true". */
const char *word_value(struct word_reader *reader, bool needs_value);
/* `letter` is 0 for a flag without one. */
bool word_names(const struct word *word, const char *name, char letter);

/* A boolean as Go's flags spell one: true, T, 1, false and so on. */
bool switch_parse(const char *text, bool *on) MUST_USE;
