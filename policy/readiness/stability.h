/* How long something has stayed ready, from readings that may fail. Times are on a monotonic clock. */
#pragma once

#include "policy/base/basics.h"

enum sample {
    SAMPLE_READY,
    SAMPLE_READY_AGAIN, /* it is ready, but was not at some moment since the last reading */
    SAMPLE_NOT_READY,
    SAMPLE_LOST,
};

/* All zeroes before the first reading. */
struct stability {
    int64_t held_ms, read_ms;
    bool ready;       /* at the last reading that succeeded */
    bool read_failed; /* the last reading failed */
};

/* A reading that is not ready restarts the clock. Failed readings pause it until one succeeds. */
void stability_note(struct stability *stability, enum sample sample, int64_t now_ms);
/* 0 once it has held that long, as of a reading that succeeded; INT64_MAX while the clock does not run. */
int64_t stability_left_ms(const struct stability *stability, int64_t needed_ms);
