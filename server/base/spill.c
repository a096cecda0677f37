#include "server/base/spill.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "server/base/environment.h"
#include "server/base/log.h"

enum { TAIL_BYTES = 1 << 20 };

static const char *temporary_folder(void)
{
    const char *folder = environment_value("TMPDIR");
    return folder ? folder : "/tmp";
}

static bool open_file(struct spill *spill)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/berth-XXXXXX", temporary_folder());
    spill->file = mkstemp(path);
    spill->has_file = spill->file >= 0;
    return spill->has_file && unlink(path) == 0;
}

static bool store_tail(struct spill *spill)
{
    if (!spill->has_file && !open_file(spill))
        return false;
    for (size_t done = 0; done < spill->tail.length;) {
        ssize_t written = write(spill->file, spill->tail.bytes + done, spill->tail.length - done);
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    spill->stored += spill->tail.length;
    buffer_clear(&spill->tail);
    return true;
}

uint64_t spill_length(const struct spill *spill)
{
    return spill->stored + spill->tail.length;
}

void spill_append(struct spill *spill, const void *bytes, size_t length)
{
    bool full = spill->tail.length + length >= TAIL_BYTES && spill->tail.length > 0;
    if (full && !spill->stays_in_memory && !spill->tail.failed && !store_tail(spill)) {
        log_write(spill->quiet ? LOG_DEBUG : LOG_WARNING,
                  "cannot use a temporary file in %s, so more memory is needed: %s", temporary_folder(),
                  strerror(errno));
        spill->stays_in_memory = true;
    }
    buffer_append(&spill->tail, bytes, length);
}

void spill_read(struct spill *spill, uint64_t offset, void *bytes, size_t length)
{
    size_t from_file =
        offset < spill->stored ? (size_t)min64((int64_t)length, (int64_t)(spill->stored - offset)) : 0;
    if (from_file > 0 && pread(spill->file, bytes, from_file, (off_t)offset) != (ssize_t)from_file)
        spill->read_failed = true;
    if (spill_failed(spill))
        memset(bytes, 0, length);
    else if (from_file < length)
        memcpy((char *)bytes + from_file, spill->tail.bytes + (offset + from_file - spill->stored),
               length - from_file);
}

bool spill_failed(const struct spill *spill)
{
    return spill->tail.failed || spill->read_failed;
}

void spill_free(struct spill *spill)
{
    if (spill->has_file)
        close(spill->file);
    buffer_free(&spill->tail);
    *spill = (struct spill){0};
}
