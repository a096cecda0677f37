/*
 * Bytes that are appended and read back later. All but the last megabyte are in an unnamed file in $TMPDIR.
 * Without such a file, or once its disk is full, they stay in memory.
 */
#pragma once

#include "server/base/buffer.h"

/* All zeroes is an empty tape. Check tape_failed once, at the end. */
struct tape {
    struct buffer tail;
    uint64_t stored;
    int file;
    bool has_file, stays_in_memory, read_failed;
};

uint64_t tape_length(const struct tape *tape);
void tape_append(struct tape *tape, const void *bytes, size_t length);
/* Gives zeroes when it fails. */
void tape_read(struct tape *tape, uint64_t offset, void *bytes, size_t length);
bool tape_failed(const struct tape *tape);
void tape_free(struct tape *tape);
