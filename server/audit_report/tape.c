#include "server/audit_report/tape.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "server/base/log.h"

enum { TAIL_BYTES = 1 << 20 };

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && folder[0] ? folder : "/tmp";
}

static bool open_file(struct tape *tape)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/berth-audit-XXXXXX", temporary_folder());
    tape->file = mkstemp(path);
    tape->has_file = tape->file >= 0;
    return tape->has_file && unlink(path) == 0;
}

static bool store_tail(struct tape *tape)
{
    if (!tape->has_file && !open_file(tape))
        return false;
    for (size_t done = 0; done < tape->tail.length;) {
        ssize_t written = write(tape->file, tape->tail.bytes + done, tape->tail.length - done);
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    tape->stored += tape->tail.length;
    buffer_clear(&tape->tail);
    return true;
}

uint64_t tape_length(const struct tape *tape)
{
    return tape->stored + tape->tail.length;
}

void tape_append(struct tape *tape, const void *bytes, size_t length)
{
    bool full = tape->tail.length + length >= TAIL_BYTES && tape->tail.length > 0;
    if (full && !tape->stays_in_memory && !tape->tail.failed && !store_tail(tape)) {
        log_write(LOG_WARNING, "cannot use a temporary file in %s, so more memory is needed: %s",
                  temporary_folder(), strerror(errno));
        tape->stays_in_memory = true;
    }
    buffer_append(&tape->tail, bytes, length);
}

void tape_read(struct tape *tape, uint64_t offset, void *bytes, size_t length)
{
    size_t from_file =
        offset < tape->stored ? (size_t)min64((int64_t)length, (int64_t)(tape->stored - offset)) : 0;
    if (from_file > 0 && pread(tape->file, bytes, from_file, (off_t)offset) != (ssize_t)from_file)
        tape->read_failed = true;
    if (tape_failed(tape))
        memset(bytes, 0, length);
    else if (from_file < length)
        memcpy((char *)bytes + from_file, tape->tail.bytes + (offset + from_file - tape->stored),
               length - from_file);
}

bool tape_failed(const struct tape *tape)
{
    return tape->tail.failed || tape->read_failed;
}

void tape_free(struct tape *tape)
{
    if (tape->has_file)
        close(tape->file);
    buffer_free(&tape->tail);
    *tape = (struct tape){0};
}
