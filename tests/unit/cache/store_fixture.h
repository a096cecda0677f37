/* Seeded objects that collide often, and a check of the indexes that shares no code with the store. */
#pragma once

#include "server/cache/store.h"
#include "testing.h"

/* Each slot stands for one kind, namespace and name. */
enum { STORE_SLOTS = 120 };

enum kind slot_kind(size_t slot);
/* JSON for a random version of the slot's object; `generation` goes into every name that it uses. */
const char *slot_text(struct arena *arena, size_t slot, uint64_t *seed, unsigned generation);
/* Accepts ' for ". */
const struct json *store_document(struct arena *arena, const char *text);

/* Builds every index from the objects alone. NULL if all agree, or else the first that does not. */
const char *index_fault(const struct cluster *cluster);
