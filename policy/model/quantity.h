/* Kubernetes resource quantities, kept exactly. */
#pragma once

#include "policy/base/arena.h"

/* Thousandths of a unit, as the API server rounds resource lists. */
typedef __int128 quantity __attribute__((aligned(8)));

/* Rounds away from zero and caps at 2^63-1 units, like Kubernetes. False if the text is no quantity. */
bool quantity_parse(const char *text, quantity *parsed) MUST_USE;

/* In the scheduler's units, rounded up: millicores for cpu, whole units for anything else. */
int64_t quantity_units(const char *resource, quantity value);
quantity quantity_from_units(const char *resource, int64_t units);

/* The smallest amount worth naming in advice: 1Mi of bytes, otherwise one unit. */
int64_t quantity_step(const char *resource);

/* An exact, valid quantity for scheduler units of a resource or quota key: 65m, 2, 512Mi. */
const char *quantity_format(struct arena *arena, const char *resource, int64_t units);
