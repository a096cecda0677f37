/* Faults that a test switches on in a running Berth, through the file that BERTH_SWITCHES names. */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "policy/base/hash.h"

enum { MOST_FRAMES = 64, MOST_PATHS = 1 << 16, SHORTEST_BACKOFF_MS = 2 };

/* As in tests/e2e/harness/switches.py. */
struct switches {
    _Atomic int64_t clock_ahead_ms;
    _Atomic int64_t countdown; /* the allocation that takes it to 0 fails */
    /* If set, the first allocation on each call path of this many frames fails, except in the main thread. */
    _Atomic int64_t each_path;
    _Atomic int64_t failures;
};

static struct switches *switches;

__attribute__((constructor)) static void map_switches(void)
{
    const char *path = getenv("BERTH_SWITCHES");
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    switches = mmap(NULL, sizeof *switches, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (switches == MAP_FAILED)
        abort();
    close(file);
}

static bool is_new_path(void)
{
    static _Atomic uint64_t seen[MOST_PATHS];
    void *frames[MOST_FRAMES];
    uint64_t hash = 0;
    for (int i = backtrace(frames, (int)min64(switches->each_path, MOST_FRAMES)); i-- > 0;)
        hash = hash_mix(hash, (uintptr_t)frames[i]);
    for (size_t probe = 0; probe < MOST_PATHS; probe++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&seen[(hash + probe) % MOST_PATHS], &found, hash) || found == hash)
            return !found;
    }
    abort();
}

static bool fails(void)
{
    bool chosen = switches->each_path ? gettid() != getpid() && is_new_path()
                                      : switches->countdown > 0 && --switches->countdown == 0;
    if (chosen) {
        switches->failures++;
        errno = ENOMEM;
    }
    return chosen;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
char *__real_strdup(const char *text);
char *__real_strndup(const char *text, size_t length);
int64_t __real_clock_now_ms(void);
int64_t __real_backoff_ms(unsigned failures, int64_t ceiling_ms, int64_t retry_after_ms);

void *__wrap_malloc(size_t size)
{
    return fails() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return fails() ? NULL : __real_realloc(memory, size);
}

char *__wrap_strdup(const char *text)
{
    return fails() ? NULL : __real_strdup(text);
}

char *__wrap_strndup(const char *text, size_t length)
{
    return fails() ? NULL : __real_strndup(text, length);
}

int64_t __wrap_clock_now_ms(void)
{
    return __real_clock_now_ms() + switches->clock_ahead_ms;
}

/* Hundreds of failures in a row would otherwise take hours. */
int64_t __wrap_backoff_ms(unsigned failures, int64_t ceiling_ms, int64_t retry_after_ms)
{
    return switches->each_path ? SHORTEST_BACKOFF_MS
                               : __real_backoff_ms(failures, ceiling_ms, retry_after_ms);
}
/* NOLINTEND(bugprone-reserved-identifier) */
