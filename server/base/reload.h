/*
 * Files that a running server reads again when they change. It looks through symbolic links, so it sees the
 * kubelet swap a mounted ConfigMap or Secret. For one thread.
 */
#pragma once

#include "server/base/error.h"

enum { RELOAD_FILES = 2, RELOAD_LOOK_MS = 250 };

struct reload {
    const char *name;                /* a fixed token for the metrics */
    const char *paths[RELOAD_FILES]; /* with none, nothing is ever reloaded */
    /* Puts the files into use, or fails and leaves what is in use alone. */
    bool (*load)(void *context, struct error *error);
    void *context;

    uint64_t seen, tried; /* the files' stamps at the last look and the last load */
    bool failing;
    int64_t retry_ms;
};

/* Before the files are first read, so that no change is missed. */
void reload_begin(struct reload *reload);
/*
 * Call it every RELOAD_LOOK_MS. It loads changed files once two calls find them the same, or when
 * `forced`.
 */
void reload_look(struct reload *reload, bool forced);
/* For `load`: whether what it has read may be half written. */
bool reload_is_torn(const struct reload *reload);
