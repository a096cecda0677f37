/* A file's content, inflated where it is gzip: one member, several, or members followed by plain text. */
#pragma once

#include <stdio.h>

#include "server/base/error.h"

/*
 * Takes over `file`. Damage ends the stream early instead of failing it, so that all before it can be read;
 * its cause is then in `damage`, which must outlast the stream. NULL with errno.
 */
FILE *unzip_open(FILE *file, struct error *damage);
