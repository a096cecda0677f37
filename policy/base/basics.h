/* Small tools that every layer uses. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define CLEANUP(function) __attribute__((cleanup(function)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A borrowed array, and one that grows in an arena (see PUSH). */
#define SLICE(type)                                                                                          \
    struct {                                                                                                 \
        type const *items;                                                                                   \
        size_t count;                                                                                        \
    }
#define VECTOR(type)                                                                                         \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }
/* `item` points at each element of a slice or vector in turn. */
#define FOR_EACH(item, array)                                                                                \
    for (__typeof__(*(array).items) *item = (array).items; item && item < (array).items + (array).count;     \
         item++)
/* Points a slice at the elements of a vector or of another slice. */
#define BORROW(slice, array) ((slice).items = (array).items, (slice).count = (array).count)

typedef SLICE(const char *) text_list;

/* Stored strings are interned, so equal ones usually share an address. NULL equals only NULL. */
static inline bool text_equal(const char *a, const char *b)
{
    return a == b || (a && b && a[0] == b[0] && strcmp(a, b) == 0);
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return text && strncmp(text, prefix, strlen(prefix)) == 0;
}

#define TEXT_LIST(array) ((text_list){array, COUNT_OF(array)})

/* The position of `text` in the list, or -1. */
static inline int text_index(text_list list, const char *text)
{
    FOR_EACH (item, list)
        if (text_equal(*item, text))
            return (int)(item - list.items);
    return -1;
}

static inline bool text_listed(text_list list, const char *text)
{
    return text_index(list, text) >= 0;
}

static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* Sums and products stop here, which leaves room to add or subtract a few more without overflow. */
#define AMOUNT_LIMIT (INT64_C(1) << 60)

static inline int64_t saturate(__int128 value)
{
    return value > AMOUNT_LIMIT ? AMOUNT_LIMIT : value < -AMOUNT_LIMIT ? -AMOUNT_LIMIT : (int64_t)value;
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    return saturate((__int128)a + b);
}

static inline int64_t saturating_multiply(int64_t a, int64_t b)
{
    return saturate((__int128)a * b);
}
