/* Holds values back for later, in memory while they are few and then in an unnamed temporary file. */
#pragma once

#include <stdio.h>

#include "server/base/buffer.h"
#include "server/document/json.h"

/* All zeroes is an empty spool. */
struct spool {
    struct buffer text;
    FILE *overflow;
};

/* Where a value was found. */
struct item_place {
    size_t line, index;
};

bool spool_add(struct spool *spool, const struct json *value, struct item_place place,
               struct error *error) MUST_USE;
/* Parses each value into the arena in turn, and empties the spool. */
bool spool_drain(struct spool *spool, struct arena *arena,
                 bool (*take)(void *context, const struct json *value, struct item_place place,
                              struct error *error),
                 void *context, struct error *error) MUST_USE;
void spool_free(struct spool *spool);
