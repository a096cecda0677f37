/* The system's time zone data, from $TZDIR or /usr/share/zoneinfo. */
#pragma once

#include "policy/calendar/zone.h"
#include "server/base/error.h"

/* Reads an IANA name such as Europe/Berlin, in any letter case, into the arena. UTC needs no file. */
bool zone_load(struct arena *arena, const char *name, const struct zone **zone, struct error *error) MUST_USE;
/* The same, with the cause of a failure in the arena. */
struct named_zone zone_look_up(struct arena *arena, const char *name);
