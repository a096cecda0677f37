/* What `berth wait app` and `berth wait nodes` share: read, show, pause, and decide when to stop. */
#pragma once

#include "policy/readiness/app.h"
#include "server/cli/command.h"

struct wait_item {
    const char *kind, *name;
    enum readiness readiness; /* never READINESS_IGNORED */
    const char *state, *detail;
    text_vector explanation;
    bool idle; /* as in struct assessment */
};

/* One look at the cluster. */
struct wait_poll {
    VECTOR(struct wait_item) items;
    text_vector warnings;
    bool relapsed;          /* something was unready between the last poll and this one */
    bool permanent_failure; /* the poll failed, and always will */
};

struct wait_target {
    const char *subject; /* "app shop in namespace shop" */
    const char *ns;      /* NULL for nodes */
    int64_t stable_ms;   /* how long all items must stay ready together */
    /* The arena lasts until the end of the next successful poll. The deadline is monotonic. */
    bool (*read)(void *context, int64_t deadline_ms, struct arena *arena, struct wait_poll *poll,
                 struct error *error);
    /* Optional: completes the last poll of a wait that has not succeeded. */
    void (*conclude)(void *context, struct arena *arena, struct wait_poll *poll);
    void *context;
};

enum exit_status wait_for(const struct invocation *invocation, const struct wait_target *target);
/* Reports success without poll anything. */
enum exit_status wait_for_nothing(const struct invocation *invocation, const char *subject);
