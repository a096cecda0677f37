/*
 * Bytes that are appended and read back later. All but the last megabyte are in an unnamed file in $TMPDIR.
 * Without such a file, or once its disk is full, they stay in memory.
 */
#pragma once

#include "server/base/buffer.h"

/* All zeroes is empty. Check spill_failed before trusting what was read. */
struct spill {
    bool quiet; /* set it where staying in memory is usual, and worth no warning */
    struct buffer tail;
    uint64_t stored;
    int file;
    bool has_file, stays_in_memory, read_failed;
};

uint64_t spill_length(const struct spill *spill);
void spill_append(struct spill *spill, const void *bytes, size_t length);
/* Gives zeroes when it fails. */
void spill_read(struct spill *spill, uint64_t offset, void *bytes, size_t length);
bool spill_failed(const struct spill *spill);
void spill_free(struct spill *spill);

#define SPILL_FAILURE "out of memory, or a temporary file could not be read back"
