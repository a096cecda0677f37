#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/base/log.h"
#include "server/document/writer.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static struct arena arena;
    log_configure(LOG_ERROR, false);
    fuzz_one(arena_text(&arena, (const char *)bytes, length), length, &arena);
    arena_reset(&arena);
    return 0;
}

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

const char *fuzz_file(const char *bytes, size_t length)
{
    static int file = -1;
    static char path[32];
    if (file < 0) {
        file = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    }
    REQUIRE(pwrite(file, bytes, length, 0) == (ssize_t)length && ftruncate(file, (off_t)length) == 0);
    return path;
}

/* FNV-1a. Coverage of this loop would only measure the input's length. */
__attribute__((no_sanitize("coverage"))) uint64_t fuzz_digest(const char *input, size_t length)
{
    uint64_t digest = UINT64_C(14695981039346656037);
    for (size_t i = 0; i < length; i++)
        digest = (digest ^ (unsigned char)input[i]) * UINT64_C(1099511628211);
    return digest >> 16;
}

const char *fuzz_json_text(struct arena *arena, const struct json *value)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    write_json(&(struct writer){.out = &text}, NULL, value);
    return arena_text(arena, text.bytes, text.length);
}

bool fuzz_same_json(const char *first, const char *again)
{
    static const char ESCAPE[] = "\\ufffd", CHARACTER[] = "\xef\xbf\xbd";
    while (again && (*first || *again)) {
        if (*first == *again) {
            first++;
            again++;
        } else if (text_starts_with(first, ESCAPE) && text_starts_with(again, CHARACTER)) {
            first += strlen(ESCAPE);
            again += strlen(CHARACTER);
        } else {
            return false;
        }
    }
    return again != NULL;
}

const struct json *fuzz_json(struct arena *arena, const char *text)
{
    struct error error;
    const struct json *value = json_parse(arena, text, strlen(text), &error);
    REQUIRE(value);
    return value;
}

text_list fuzz_parts(struct arena *arena, const char *input)
{
    text_vector parts = {0};
    do {
        size_t length = strcspn(input, "\f");
        APPEND(arena, parts, arena_text(arena, input, length));
        input += length;
    } while (*input++);
    return text_list_of(parts);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
int64_t __wrap_clock_now_ms(void)
{
    return FUZZ_NOW_MS;
}
