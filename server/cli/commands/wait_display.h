/* A wait's progress: redrawn in place on a terminal, a line for each change elsewhere, none for JSON. */
#pragma once

#include "policy/base/table.h"
#include "server/cli/commands/wait.h"

enum wait_result { WAIT_GOES_ON, WAIT_READY, WAIT_TIMED_OUT, WAIT_FAILED, WAIT_UNKNOWN };

struct wait_state {
    const struct wait_target *target;
    struct wait_poll poll; /* the last that succeeded */
    bool has_poll;
    const char *error; /* if the latest one failed */
    int64_t elapsed_ms, held_ms;
    enum wait_result result;
};

size_t wait_count(const struct wait_poll *poll, enum readiness readiness);

struct wait_display {
    bool json, live;
    size_t lines_drawn;
    int64_t printed_ms, held_ms;
    /* The lines of the last update and of this one, each in its arena. Only changed lines are printed. */
    struct arena arenas[2];
    struct table printed[2];
    size_t current;
};

struct wait_display wait_display_open(bool json);
void wait_display_free(struct wait_display *display);
void wait_display_progress(struct wait_display *display, const struct wait_state *state);
enum exit_status wait_display_result(struct wait_display *display, const struct wait_state *state);
