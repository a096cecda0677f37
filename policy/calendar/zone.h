/* A time zone's rules, read from a TZif file (RFC 8536). Unlike the C library's, many can be used at once. */
#pragma once

#include "policy/base/arena.h"

/* NULL stands for UTC everywhere. */
struct zone;

struct named_zone {
    const struct zone *zone;
    const char *fault; /* why the name gives none, or NULL */
};

/* In the arena. NULL if the bytes are no TZif file. */
const struct zone *zone_parse(struct arena *arena, const unsigned char *bytes, size_t length);

/* A local time is a wall clock's reading, counted like a Unix time. */
int64_t zone_local_time(const struct zone *zone, int64_t time_ms);
/*
 * The first moment at which the wall clock reads that or later. So a time that comes twice means the first,
 * and one that is skipped means the moment of the jump.
 */
int64_t zone_moment(const struct zone *zone, int64_t local_ms);
