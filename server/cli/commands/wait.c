#include "server/cli/commands/wait.h"

#include <signal.h>
#include <unistd.h>

#include "policy/readiness/stability.h"
#include "server/base/cancel.h"
#include "server/base/clock.h"
#include "server/cli/commands/wait_display.h"

/* For one reading. The first lets a wait that is out of time, such as `--timeout 0`, still look once. */
#define SHORTEST_PATIENCE_MS (5 * SECOND_MS)
#define LONGEST_PATIENCE_MS (30 * SECOND_MS)

struct wait_loop {
    const struct wait_target *target;
    int64_t began_ms, deadline_ms;
    struct arena arenas[2]; /* the last good reading's, and the next one's */
    size_t current;
    struct stability stability;
    struct error error;
    struct wait_state state;
};

static void waiter_free(struct wait_loop *waiter)
{
    arena_free(&waiter->arenas[0]);
    arena_free(&waiter->arenas[1]);
}

static enum sample sample_of(const struct wait_reading *reading)
{
    if (reading->items.count == 0 || wait_count(reading, READINESS_READY) < reading->items.count)
        return SAMPLE_NOT_READY;
    return reading->relapsed ? SAMPLE_READY_AGAIN : SAMPLE_READY;
}

static enum wait_result look(struct wait_loop *waiter)
{
    const struct wait_target *target = waiter->target;
    struct wait_state *state = &waiter->state;
    struct arena *arena = &waiter->arenas[!waiter->current];
    arena_reset(arena);
    int64_t asked_ms = clock_monotonic_ms();
    int64_t patience_ms =
        max64(SHORTEST_PATIENCE_MS, min64(waiter->deadline_ms - asked_ms, LONGEST_PATIENCE_MS));
    struct wait_reading reading = {0};
    bool read = target->read(target->context, asked_ms + patience_ms, arena, &reading, &waiter->error);
    if (read) {
        waiter->current = !waiter->current;
        state->reading = reading;
        state->has_reading = true;
    }
    int64_t now_ms = clock_monotonic_ms();
    stability_note(&waiter->stability, read ? sample_of(&reading) : SAMPLE_LOST, now_ms);
    state->error = read ? NULL : waiter->error.text;
    state->elapsed_ms = now_ms - waiter->began_ms;
    state->held_ms = waiter->stability.held_ms;
    if (reading.hopeless)
        return WAIT_UNKNOWN;
    if (read && wait_count(&reading, READINESS_FAILED) > 0)
        return WAIT_FAILED;
    if (stability_left_ms(&waiter->stability, target->stable_ms) == 0)
        return WAIT_READY;
    if (now_ms < waiter->deadline_ms)
        return WAIT_GOES_ON;
    return state->has_reading ? WAIT_TIMED_OUT : WAIT_UNKNOWN;
}

/* Process 1 of a container gets no signal that it does not handle. */
static void terminate(int signal_number)
{
    (void)signal_number;
    _exit(EXIT_TERMINATED);
}

enum exit_status wait_for(const struct invocation *invocation, const struct wait_target *target)
{
    signal(SIGTERM, terminate);
    int64_t interval_ms = flag_duration_ms(&invocation->arguments, FLAG_INTERVAL);
    CLEANUP(waiter_free)
    struct wait_loop waiter = {target, clock_monotonic_ms(), .state = {.target = target}};
    waiter.deadline_ms = waiter.began_ms + flag_duration_ms(&invocation->arguments, FLAG_TIMEOUT);
    CLEANUP(wait_display_free)
    struct wait_display display = wait_display_open(command_wants_json(invocation));
    while ((waiter.state.result = look(&waiter)) == WAIT_GOES_ON) {
        wait_display_progress(&display, &waiter.state);
        int64_t pause_ms = min64(interval_ms, stability_left_ms(&waiter.stability, target->stable_ms));
        cancel_wait(NULL, max64(0, min64(pause_ms, waiter.deadline_ms - clock_monotonic_ms())));
    }
    if (target->conclude && waiter.state.has_reading && waiter.state.result != WAIT_READY)
        target->conclude(target->context, &waiter.arenas[waiter.current], &waiter.state.reading);
    return wait_display_result(&display, &waiter.state);
}

enum exit_status wait_for_nothing(const struct invocation *invocation, const char *subject)
{
    CLEANUP(wait_display_free)
    struct wait_display display = wait_display_open(command_wants_json(invocation));
    struct wait_target target = {.subject = subject};
    return wait_display_result(&display,
                               &(struct wait_state){&target, .has_reading = true, .result = WAIT_READY});
}
