/* What the fuzz targets share. Each defines fuzz_one. */
#pragma once

#include "policy/base/arena.h"
#include "server/document/json.h"

/* 2027-01-05T10:30:00Z. The wall clock stands still there, so that an input always does the same. */
#define FUZZ_NOW_MS INT64_C(1799145000000)

/* A NUL follows the input. The arena has no limit, and is emptied afterwards. */
void fuzz_one(const char *input, size_t length, struct arena *arena);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The path of a file in memory that holds these bytes until the next call. */
const char *fuzz_file(const char *bytes, size_t length);
/* A number that the input fixes, for choices such as where to cut it. */
uint64_t fuzz_digest(const char *input, size_t length);
/* The value as compact JSON. */
const char *fuzz_json_text(struct arena *arena, const struct json *value);
/* Whether JSON that was read and written again is as it was. Invalid UTF-8 is written as an escape at first.
 */
bool fuzz_same_json(const char *first, const char *again);
/* The text must be JSON. */
const struct json *fuzz_json(struct arena *arena, const char *text);
/* The input's parts: form feeds stand between them. There is always one. */
text_list fuzz_parts(struct arena *arena, const char *input);

/* For LLVMFuzzerCustomMutator: half of its changes leave JSON valid, so that they get past the parser. */
size_t fuzz_mutate_json(uint8_t *bytes, size_t length, size_t room, unsigned seed);
#define FUZZ_WITH_JSON_MUTATOR                                                                               \
    size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t length, size_t room, unsigned seed)                \
    {                                                                                                        \
        return fuzz_mutate_json(bytes, length, room, seed);                                                  \
    }
