/* Open addressing with linear probing. Removal shifts entries back, so churn leaves no tombstones. */
#include "policy/base/table.h"

#include <stdlib.h>

#include "policy/base/hash.h"

static size_t home_of(const struct table *table, const char *key)
{
    return (size_t)hash_text(0, key) & (table->capacity - 1);
}

static struct table_entry *place_of(const struct table *table, const char *key)
{
    size_t at = home_of(table, key);
    while (table->entries[at].key && !text_equal(table->entries[at].key, key))
        at = (at + 1) & (table->capacity - 1);
    return &table->entries[at];
}

void *table_get(const struct table *table, const char *key)
{
    return table->count && key ? place_of(table, key)->value : NULL;
}

void table_prefetch(const struct table *table, const char *key)
{
    if (table->count && key)
        __builtin_prefetch(table->entries[home_of(table, key)].key);
}

static bool grow(struct table *table)
{
    struct table larger = *table;
    larger.capacity = table->capacity ? 2 * table->capacity : 4;
    larger.entries = table->arena ? NEW_ARRAY(table->arena, struct table_entry, larger.capacity)
                                  : calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return false;
    FOR_EACH_ENTRY (entry, table)
        *place_of(&larger, entry->key) = *entry;
    if (!table->arena)
        free(table->entries);
    *table = larger;
    return true;
}

bool table_put(struct table *table, const char *key, void *value)
{
    struct table_entry *place = table->capacity ? place_of(table, key) : NULL;
    if (!place || (!place->key && 3 * (table->count + 1) > 2 * table->capacity)) {
        if (!grow(table))
            return false;
        place = place_of(table, key);
    }
    table->count += !place->key;
    *place = (struct table_entry){key, value};
    return true;
}

void *table_remove(struct table *table, const char *key)
{
    struct table_entry *place = table->count && key ? place_of(table, key) : NULL;
    if (!place || !place->key)
        return NULL;
    void *value = place->value;
    size_t mask = table->capacity - 1;
    size_t hole = (size_t)(place - table->entries);
    for (size_t at = (hole + 1) & mask; table->entries[at].key; at = (at + 1) & mask) {
        if (((at - home_of(table, table->entries[at].key)) & mask) >= ((at - hole) & mask)) {
            table->entries[hole] = table->entries[at];
            hole = at;
        }
    }
    table->entries[hole] = (struct table_entry){0};
    table->count--;
    return value;
}

void table_free(struct table *table)
{
    if (!table->arena)
        free(table->entries);
    *table = (struct table){0};
}

const struct table_entry *table_next(const struct table *table, const struct table_entry *entry)
{
    for (size_t at = entry ? (size_t)(entry - table->entries) + 1 : 0; at < table->capacity; at++)
        if (table->entries[at].key)
            return &table->entries[at];
    return NULL;
}
