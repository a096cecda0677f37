/* Ends, from another thread, the requests and waits that were given it. Once fired it stays so. */
#pragma once

#include "server/base/error.h"

struct cancel {
    int descriptor; /* readable once fired */
};

bool cancel_open(struct cancel *cancel, struct error *error) MUST_USE;
void cancel_close(struct cancel *cancel);
void cancel_fire(const struct cancel *cancel);
/* Sleeps, but returns true as soon as it is fired. NULL never is. */
bool cancel_wait(const struct cancel *cancel, int64_t duration_ms);

/* When to give up waiting: at a time on the monotonic clock, or as soon as `cancel` is fired. */
struct deadline {
    int64_t at_ms;
    const struct cancel *cancel; /* optional */
};
