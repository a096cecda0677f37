#include "server/cli/commands/wait.h"

#include <signal.h>
#include <unistd.h>

#include "policy/readiness/stability.h"
#include "server/base/cancel.h"
#include "server/base/clock.h"
#include "server/cli/commands/wait_display.h"

/*
 * The timeout of one poll. The minimum lets a wait that is out of time, such as `--timeout 0`, poll
 * once.
 */
#define SHORTEST_TIMEOUT_MS (5 * SECOND_MS)
#define LONGEST_TIMEOUT_MS (30 * SECOND_MS)

struct wait_loop {
    const struct wait_target *target;
    int64_t began_ms, deadline_ms;
    struct arena arenas[2]; /* the last good poll's, and the next one's */
    size_t current;
    struct stability stability;
    struct error error;
    struct wait_state state;
};

static void loop_free(struct wait_loop *loop)
{
    arena_free(&loop->arenas[0]);
    arena_free(&loop->arenas[1]);
}

static enum sample sample_of(const struct wait_poll *poll)
{
    if (poll->items.count == 0 || wait_count(poll, READINESS_READY) < poll->items.count)
        return SAMPLE_NOT_READY;
    return poll->relapsed ? SAMPLE_READY_AGAIN : SAMPLE_READY;
}

static enum wait_result poll_once(struct wait_loop *loop)
{
    const struct wait_target *target = loop->target;
    struct wait_state *state = &loop->state;
    struct arena *arena = &loop->arenas[!loop->current];
    arena_reset(arena);
    int64_t asked_ms = clock_monotonic_ms();
    int64_t timeout_ms = max64(SHORTEST_TIMEOUT_MS, min64(loop->deadline_ms - asked_ms, LONGEST_TIMEOUT_MS));
    struct wait_poll poll = {0};
    bool read = target->read(target->context, asked_ms + timeout_ms, arena, &poll, &loop->error);
    if (read) {
        loop->current = !loop->current;
        state->poll = poll;
        state->has_poll = true;
    }
    int64_t now_ms = clock_monotonic_ms();
    stability_note(&loop->stability, read ? sample_of(&poll) : SAMPLE_LOST, now_ms);
    state->error = read ? NULL : loop->error.text;
    state->elapsed_ms = now_ms - loop->began_ms;
    state->held_ms = loop->stability.held_ms;
    if (poll.permanent_failure)
        return WAIT_UNKNOWN;
    if (read && wait_count(&poll, READINESS_FAILED) > 0)
        return WAIT_FAILED;
    if (stability_left_ms(&loop->stability, target->stable_ms) == 0)
        return WAIT_READY;
    if (now_ms < loop->deadline_ms)
        return WAIT_GOES_ON;
    return state->has_poll ? WAIT_TIMED_OUT : WAIT_UNKNOWN;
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
    CLEANUP(loop_free)
    struct wait_loop loop = {target, clock_monotonic_ms(), .state = {.target = target}};
    loop.deadline_ms = loop.began_ms + flag_duration_ms(&invocation->arguments, FLAG_TIMEOUT);
    CLEANUP(wait_display_free)
    struct wait_display display = wait_display_open(command_wants_json(invocation));
    while ((loop.state.result = poll_once(&loop)) == WAIT_GOES_ON) {
        wait_display_progress(&display, &loop.state);
        int64_t pause_ms = min64(interval_ms, stability_left_ms(&loop.stability, target->stable_ms));
        cancel_wait(NULL, max64(0, min64(pause_ms, loop.deadline_ms - clock_monotonic_ms())));
    }
    if (target->conclude && loop.state.has_poll && loop.state.result != WAIT_READY)
        target->conclude(target->context, &loop.arenas[loop.current], &loop.state.poll);
    return wait_display_result(&display, &loop.state);
}

enum exit_status wait_for_nothing(const struct invocation *invocation, const char *subject)
{
    CLEANUP(wait_display_free)
    struct wait_display display = wait_display_open(command_wants_json(invocation));
    struct wait_target target = {.subject = subject};
    return wait_display_result(&display,
                               &(struct wait_state){&target, .has_poll = true, .result = WAIT_READY});
}
