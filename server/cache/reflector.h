/* Puts one kind of a live cluster into a cache, as client-go's Reflector does. */
#pragma once

#include "server/cache/cache_state.h"
#include "server/cache/listing.h"
#include "server/cache/progress.h"

struct reflector {
    struct cache *cache;
    enum kind kind;
    struct collection collection;
    struct progress *progress; /* optional */
    bool incomplete;           /* since the last list, something that any verdict may rest on was left out */
};

/* The reflector must not move afterwards. */
void reflector_init(struct reflector *reflector, struct cache *cache, enum kind kind);
/* The collection's `take`, with the reflector as its context. */
bool reflector_take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                    struct error *error) MUST_USE;

/* A watch that has not ended this long after its time is taken to hang. */
#define OVERDUE_MS (2 * SECOND_MS)
/* The watch that follows a list or a gap is short, since only its end shows that it has caught up. */
#define FIRST_WATCH_MS SECOND_MS

/* An upgrade need not break a watch, so that of namespaces asks after each list and watch. Others do nothing.
 */
void reflector_read_version(struct reflector *reflector);

/* Lists the kind in place. After LISTED, what is gone is gone from the store, and the kind is current. */
enum list_result reflector_list(struct reflector *reflector, struct error *error);
/* For a kind that is not served, and for one that may not be read. */
void reflector_set_absent(struct reflector *reflector);
void reflector_set_unreadable(struct reflector *reflector, const struct error *cause);
