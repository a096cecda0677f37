/* A text file as chunks of UTF-8, whether it is UTF-8 or UTF-16, without byte order marks. */
#pragma once

#include <stdio.h>

#include "server/base/buffer.h"
#include "server/document/json.h"

enum encoding { ENCODING_UNKNOWN, ENCODING_UTF8, ENCODING_UTF16_LITTLE, ENCODING_UTF16_BIG };

struct text_input {
    FILE *file;
    enum encoding encoding;
    struct buffer chunk;   /* empty at the end of the file */
    size_t used;           /* how much of it the reader has taken */
    struct position start; /* of the chunk */
    struct buffer earlier; /* the chunk before, for error messages: libyaml reads ahead */
    size_t earlier_line;
};

/* Takes over the file, and reads its first chunk. NULL fails with errno. Close it after a failure too. */
bool text_input_open(struct text_input *input, FILE *file, struct error *error) MUST_USE;
bool text_input_next(struct text_input *input, struct error *error) MUST_USE;
void text_input_close(struct text_input *input);
/* The text from the start of a recent line, or "". */
const char *text_input_line(const struct text_input *input, size_t number);

/* Opens a path, of which "-" is standard input, and tells how messages call it. */
FILE *text_input_file(const char *path);
const char *text_input_name(const char *path);
