#include "server/controller/write_memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/base/timestamp.h"

#define KEPT_UNUSED_MS (5 * MINUTE_MS)

static struct memo blank_memo(uint64_t digest, int64_t now_ms)
{
    struct memo memo = {.used_ms = now_ms};
    snprintf(memo.key, sizeof memo.key, "%016" PRIx64, digest);
    return memo;
}

struct memo *memo_find(struct write_memory *memory, uint64_t digest, int64_t now_ms)
{
    struct memo blank = blank_memo(digest, now_ms);
    struct memo *memo = table_get(&memory->memos, blank.key);
    if (memo)
        memo->used_ms = now_ms;
    return memo;
}

struct memo *memo_make(struct write_memory *memory, uint64_t digest, int64_t now_ms)
{
    struct memo *memo = memo_find(memory, digest, now_ms);
    if (memo)
        return memo;
    memory->spare = blank_memo(digest, now_ms);
    memo = malloc(sizeof *memo);
    if (memo) {
        *memo = memory->spare;
        if (table_put(&memory->memos, memo->key, memo))
            return memo;
    }
    free(memo);
    return &memory->spare;
}

void write_memory_expire(struct write_memory *memory, int64_t now_ms)
{
    if (now_ms - memory->swept_ms < MINUTE_MS)
        return;
    memory->swept_ms = now_ms;
    struct table kept = {0};
    FOR_EACH_ENTRY (entry, &memory->memos) {
        struct memo *memo = entry->value;
        bool over = now_ms >= memo->until_ms && now_ms - memo->used_ms >= KEPT_UNUSED_MS;
        if (over || !table_put(&kept, memo->key, memo))
            free(memo);
    }
    table_free(&memory->memos);
    memory->memos = kept;
}

void write_memory_free(struct write_memory *memory)
{
    FOR_EACH_ENTRY (entry, &memory->memos)
        free(entry->value);
    table_free(&memory->memos);
}
