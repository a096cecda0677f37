/*
 * Scratch memory that is released all at once.
 *
 * Allocation never returns NULL: on exhaustion it unwinds to the nearest arena_attempt. Code run that way
 * must therefore hold nothing but arena memory, so take locks and open files outside the attempt.
 */
#pragma once

#include <stdarg.h>

#include "policy/base/basics.h"

/* All zeroes is an empty arena without a limit. */
struct arena {
    struct arena_block *blocks;
    char *next, *end;
    size_t reserved, limit;
    bool at_limit; /* after running out: the limit was the cause, and not the system */
    bool starved;  /* the system has refused memory since the last reset */
    bool secret;   /* set it for keys and tokens: freeing, resetting and rewinding then overwrite the bytes */
};

/* Zeroed memory for `count` elements. Exhaustion outside an attempt ends the process with status 2. */
void *arena_alloc(struct arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
/* Uninitialised memory, or NULL: for callers that may not unwind, such as a library's callbacks. */
void *arena_try_alloc(struct arena *arena, size_t size) MUST_USE;
/* Runs `work`; false if the arena ran out before it returned. Attempts on any arenas may nest. */
bool arena_attempt(struct arena *arena, void (*work)(void *context), void *context) MUST_USE;
/* Forgets every allocation, but keeps a little memory for the next use. */
void arena_reset(struct arena *arena);
void arena_free(struct arena *arena);

/* arena_rewind forgets what was allocated since the mark was taken. */
struct arena_mark {
    struct arena_block *block;
    char *next, *end;
};
struct arena_mark arena_mark(const struct arena *arena);
void arena_rewind(struct arena *arena, struct arena_mark mark);

char *arena_text(struct arena *arena, const char *text, size_t length);
/* NULL gives NULL. */
char *arena_copy(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2, 3);
char *arena_vprintf(struct arena *arena, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
char *arena_join(struct arena *arena, text_list parts, const char *separator);

void *arena_grow(struct arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#define NEW(arena, type) ((type *)arena_alloc(arena, 1, sizeof(type)))
#define NEW_ARRAY(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))
/* Appends a zeroed element to a VECTOR and gives its address, which the next PUSH may move. */
#define PUSH(arena, vector)                                                                                  \
    ((vector).items =                                                                                        \
         arena_grow(arena, (vector).items, (vector).count, &(vector).capacity, sizeof(*(vector).items)),     \
     &(vector).items[(vector).count++])
/* Appends a value. It is computed first, so it may read the vector. */
#define APPEND(arena, vector, ...)                                                                           \
    do {                                                                                                     \
        __typeof__(*(vector).items) appended = __VA_ARGS__;                                                  \
        *PUSH(arena, vector) = appended;                                                                     \
    } while (0)

typedef VECTOR(const char *) text_vector;

static inline text_list text_list_of(text_vector texts)
{
    return (text_list){texts.items, texts.count};
}
