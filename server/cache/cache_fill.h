/* Puts one kind of a live cluster into a cache. */
#pragma once

#include "server/cache/cache_state.h"
#include "server/cache/listing.h"
#include "server/cache/progress.h"

struct filler {
    struct cache *cache;
    enum kind kind;
    struct collection collection;
    struct progress *progress; /* optional */
    bool incomplete;           /* since the last list, something that any verdict may rest on was left out */
};

/* The filler must not move afterwards. */
void filler_init(struct filler *filler, struct cache *cache, enum kind kind);
/* The collection's `take`, with the filler as its context. */
bool filler_take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                 struct error *error) MUST_USE;

/* A watch that has not ended this long after its time is taken to hang. */
#define OVERDUE_MS (2 * SECOND_MS)
/* The watch that follows a list or a gap is short, since only its end shows that it has caught up. */
#define FIRST_WATCH_MS SECOND_MS

/* Lists the kind in place. After LISTED, what is gone is gone from the store, and the kind is current. */
enum listing filler_list(struct filler *filler, struct error *error);
/* For a kind that is not served, and for one that may not be read. */
void filler_set_absent(struct filler *filler);
void filler_set_unreadable(struct filler *filler, const struct error *cause);
