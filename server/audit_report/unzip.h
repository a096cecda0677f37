/*
 * A file's content, inflated where it is gzip: one member, several, or members followed by plain text.
 * zlib's gzread would silently drop that plain text, which `cat old.gz current.log` produces.
 */
#pragma once

#include <stdio.h>
#include <zlib.h>

#include "server/base/error.h"

struct unzip {
    FILE *file;
    struct error damage; /* it ends the stream early instead of failing it, so all before it can be read */
    enum { BETWEEN_MEMBERS, IN_MEMBER, IN_PLAIN_TEXT, ENDED } stage;
    z_stream stream;
    unsigned char input[64 << 10];
};

/* Takes over `file`. `unzip` must outlast the stream. NULL with errno. */
FILE *unzip_open(struct unzip *unzip, FILE *file);
