/* A hash table of pointers. It borrows its keys, which usually live inside the values. */
#pragma once

#include "policy/base/arena.h"

struct table_entry {
    const char *key;
    void *value;
};

/* All zeroes is an empty table on the heap. With `arena` set it grows there, and needs no table_free. */
struct table {
    struct table_entry *entries;
    size_t count, capacity;
    struct arena *arena;
};

void *table_get(const struct table *table, const char *key);
/* Before many lookups in a large table: lets their waits for memory overlap. */
void table_prefetch(const struct table *table, const char *key);
/* Adds or replaces, key included. Only adding to a table on the heap can fail. */
bool table_put(struct table *table, const char *key, void *value);
/* Returns the value that was removed, or NULL. */
void *table_remove(struct table *table, const char *key);
void table_free(struct table *table);

/* The first used entry after `entry`, or from the start when it is NULL. The order is arbitrary. */
const struct table_entry *table_next(const struct table *table, const struct table_entry *entry);

#define FOR_EACH_ENTRY(entry, table)                                                                         \
    for (const struct table_entry *entry = table_next(table, NULL); entry; entry = table_next(table, entry))
