#include "policy/readiness/stability.h"

void stability_note(struct stability *stability, enum sample sample, int64_t now_ms)
{
    if (sample == SAMPLE_NOT_READY || sample == SAMPLE_READY_AGAIN)
        stability->held_ms = 0;
    else if (sample == SAMPLE_READY && stability->ready && !stability->read_failed)
        stability->held_ms += now_ms - stability->read_ms;
    stability->read_ms = now_ms;
    stability->read_failed = sample == SAMPLE_LOST;
    if (sample != SAMPLE_LOST)
        stability->ready = sample != SAMPLE_NOT_READY;
}

int64_t stability_left_ms(const struct stability *stability, int64_t needed_ms)
{
    return stability->ready && !stability->read_failed ? max64(0, needed_ms - stability->held_ms) : INT64_MAX;
}
