#include "policy/calendar/zone.h"

#include "policy/base/timestamp.h"
#include "policy/calendar/zone_rule.h"

enum { HEADER_BYTES = 44, TYPE_BYTES = 6, LARGEST_OFFSET = 26 * 3600, LONGEST_FOOTER = 128 };

struct transition {
    int64_t second;
    int32_t offset;
};

struct zone {
    SLICE(struct transition) transitions;
    int32_t first_offset;
    bool has_rule; /* for the times after the last transition */
    struct zone_rule rule;
};

static int64_t read_signed(const unsigned char *bytes, size_t width)
{
    uint64_t value = bytes[0] & 0x80 ? UINT64_MAX : 0;
    for (size_t i = 0; i < width; i++)
        value = value << 8 | bytes[i];
    return (int64_t)value;
}

/* One header and its data. Version 1 has one, with 4-byte times; later versions add one with 8. */
struct block {
    size_t time_bytes, transitions, types, length;
    const unsigned char *data;
};

static bool read_block(const unsigned char *bytes, size_t length, size_t time_bytes, struct block *block)
{
    if (length < HEADER_BYTES || memcmp(bytes, "TZif", 4) != 0)
        return false;
    enum { UNIVERSAL, STANDARD, LEAPS, TIMES, TYPES, LETTERS, COUNTS };
    uint64_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = (uint32_t)read_signed(bytes + 20 + 4 * i, 4);
    uint64_t total = HEADER_BYTES + counts[TIMES] * (time_bytes + 1) + counts[TYPES] * TYPE_BYTES +
                     counts[LETTERS] + counts[LEAPS] * (time_bytes + 4) + counts[STANDARD] +
                     counts[UNIVERSAL];
    *block = (struct block){time_bytes, counts[TIMES], counts[TYPES], total, bytes + HEADER_BYTES};
    return total <= length && counts[TYPES] > 0;
}

static bool read_offset(const struct block *block, size_t type, int32_t *offset)
{
    if (type >= block->types)
        return false;
    *offset = (int32_t)read_signed(
        block->data + block->transitions * (block->time_bytes + 1) + type * TYPE_BYTES, 4);
    return *offset >= -LARGEST_OFFSET && *offset <= LARGEST_OFFSET;
}

static bool read_transitions(struct arena *arena, const struct block *block, struct zone *zone)
{
    struct transition *items = NEW_ARRAY(arena, struct transition, block->transitions);
    const unsigned char *types = block->data + block->transitions * block->time_bytes;
    for (size_t i = 0; i < block->transitions; i++) {
        items[i].second = read_signed(block->data + i * block->time_bytes, block->time_bytes);
        if (!read_offset(block, types[i], &items[i].offset) ||
            (i > 0 && items[i].second <= items[i - 1].second))
            return false;
    }
    zone->transitions.items = items;
    zone->transitions.count = block->transitions;
    return read_offset(block, 0, &zone->first_offset);
}

static bool read_footer(struct arena *arena, const unsigned char *bytes, size_t length, struct zone *zone)
{
    if (length < 2 || length > LONGEST_FOOTER || bytes[0] != '\n' || bytes[length - 1] != '\n')
        return false;
    zone->has_rule = length > 2;
    return !zone->has_rule ||
           zone_rule_parse(arena_text(arena, (const char *)bytes + 1, length - 2), &zone->rule);
}

const struct zone *zone_parse(struct arena *arena, const unsigned char *bytes, size_t length)
{
    struct zone *zone = NEW(arena, struct zone);
    struct block old, block;
    if (!read_block(bytes, length, 4, &old))
        return NULL;
    if (bytes[4] == 0)
        return read_transitions(arena, &old, zone) ? zone : NULL;
    if (!read_block(bytes + old.length, length - old.length, 8, &block) ||
        !read_transitions(arena, &block, zone))
        return NULL;
    size_t used = old.length + block.length;
    return read_footer(arena, bytes + used, length - used, zone) ? zone : NULL;
}

static int64_t offset_ms(const struct zone *zone, int64_t time_ms)
{
    if (!zone)
        return 0;
    int64_t second = floor_divide(time_ms, SECOND_MS);
    size_t passed = 0;
    for (size_t end = zone->transitions.count; passed < end;) {
        size_t middle = passed + (end - passed) / 2;
        if (zone->transitions.items[middle].second <= second)
            passed = middle + 1;
        else
            end = middle;
    }
    if (passed == zone->transitions.count && zone->has_rule)
        return zone_rule_offset(&zone->rule, second) * SECOND_MS;
    return (passed ? zone->transitions.items[passed - 1].offset : zone->first_offset) * SECOND_MS;
}

int64_t zone_local_time(const struct zone *zone, int64_t time_ms)
{
    return time_ms + offset_ms(zone, time_ms);
}

int64_t zone_moment(const struct zone *zone, int64_t local_ms)
{
    int64_t before = offset_ms(zone, local_ms - DAY_MS), after = offset_ms(zone, local_ms + DAY_MS);
    int64_t early = local_ms - max64(before, after), late = local_ms - min64(before, after);
    if (zone_local_time(zone, early) >= local_ms)
        return early;
    while (late - early > 1) {
        int64_t middle = early + (late - early) / 2;
        if (zone_local_time(zone, middle) >= local_ms)
            late = middle;
        else
            early = middle;
    }
    return late;
}
