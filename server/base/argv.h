/* Splits a command line as kubectl and Helm do: --name=value, --name value, -nvalue, -n=value, -An value. */
#pragma once

#include "policy/base/arena.h"

enum token_type { TOKEN_PLAIN, TOKEN_FLAG, TOKEN_AFTER_DASHES };

struct argv_token {
    enum token_type type;
    const char *text; /* for a flag, `--name` or `-n` */
};

/* Set `arena` and `argv`, and leave the rest zero. */
struct argv_reader {
    struct arena *arena;
    text_list argv;
    size_t next;
    const char *attached; /* what follows the current flag's name in its argument */
    bool after_dashes;
};

/* False at the end. After a flag, call argv_value once. */
bool argv_next(struct argv_reader *reader, struct argv_token *token) MUST_USE;
/* NULL when a value is needed and the line has ended. A switch that stands alone gives "true". */
const char *argv_value(struct argv_reader *reader, bool needs_value);
/* `letter` is 0 for a flag without one. */
bool token_names(const struct argv_token *token, const char *name, char letter);

/* A boolean as Go's flags spell one: true, T, 1, false and so on. */
bool switch_parse(const char *text, bool *on) MUST_USE;
