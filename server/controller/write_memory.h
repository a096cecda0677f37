/* What recent writes came to, so that none is repeated, retried or reported too often. Monotonic times. */
#pragma once

#include "policy/base/table.h"

struct memo {
    int64_t until_ms; /* what it stands for is not done again before this */
    int64_t used_ms;
    unsigned failures;
    char key[17];
};

/* All zeroes is empty. */
struct write_memory {
    struct table memos;
    int64_t swept_ms;
    struct memo spare; /* stands in when memory runs out */
};

/* Both count as a use. The first gives NULL for an unknown digest, and the second a blank memo. */
struct memo *memo_find(struct write_memory *memory, uint64_t digest, int64_t now_ms);
struct memo *memo_make(struct write_memory *memory, uint64_t digest, int64_t now_ms);

/* Now and then, drops the memos that are over and have not been used for some minutes. */
void write_memory_expire(struct write_memory *memory, int64_t now_ms);
void write_memory_free(struct write_memory *memory);
