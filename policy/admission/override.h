/* berth/overrideUntil: a user's leave to go ahead, which ends by itself. */
#pragma once

#include "policy/model/selector.h"

enum override_state { OVERRIDE_ABSENT, OVERRIDE_ACTIVE, OVERRIDE_EXPIRED, OVERRIDE_INVALID };

/* Its text is in the arena. */
struct override {
    enum override_state state;
    const char *until, *reason; /* of an active one; the reason is optional */
    const char *complaint;      /* why an expired or invalid one does not count */
};

/* `holder` is what has the annotations, such as "namespace". */
struct override override_read(label_set annotations, const char *holder, int64_t now_ms, struct arena *arena);
/* The kubectl command that overrides refusals in a namespace for a while. */
const char *override_command(const char *ns, int64_t now_ms, struct arena *arena);
