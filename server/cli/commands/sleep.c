/* `berth sleep`: an init container that waits for its StatefulSet pod's clock slot, with no API access. */
#include <inttypes.h>
#include <signal.h>
#include <time.h>

#include "policy/stagger/slots.h"
#include "server/base/clock.h"
#include "server/base/environment.h"
#include "server/cli/command.h"

static bool read_digits(const char *text, int64_t *number)
{
    size_t digits = strspn(text, "0123456789");
    *number = digits > 0 && digits <= 10 && !text[digits] ? strtoll(text, NULL, 10) : -1;
    return *number >= 0;
}

static const char *variable(const char *name, struct error *error)
{
    const char *value = environment_value(name);
    if (!value)
        error_set(error, "%s is not set", name);
    return value;
}

static bool read_positive(const char *name, int64_t *number, struct error *error)
{
    const char *value = variable(name, error);
    return value && ((read_digits(value, number) && *number > 0) ||
                     error_set(error, "%s is \"%.80s\": use a positive whole number", name, value));
}

static bool read_ordinal(int64_t *ordinal, struct error *error)
{
    const char *name = variable("POD_NAME", error);
    const char *hyphen = name ? strrchr(name, '-') : NULL;
    return name && ((hyphen && read_digits(hyphen + 1, ordinal)) ||
                    error_set(error, "POD_NAME is \"%.80s\": it must end in an ordinal, as db-2 does", name));
}

static bool read_slot(struct slot *slot, struct error *error)
{
    int64_t minutes;
    if (!read_ordinal(&slot->index, error) || !read_positive("REPLICAS", &slot->count, error) ||
        !read_positive("STAGGER_MINS", &minutes, error))
        return false;
    slot->length_ms = minutes * MINUTE_MS;
    if (slot->index >= slot->count)
        return error_set(error, "the ordinal in POD_NAME, %" PRId64 ", is not below REPLICAS, %" PRId64,
                         slot->index, slot->count);
    return slot_is_valid(*slot) || error_set(error, "REPLICAS times STAGGER_MINS is more than 100 years");
}

/* It looks at the clock again each second, so that a clock that is corrected meanwhile is followed. */
static bool sleep_until(int64_t time_ms, const sigset_t *signals)
{
    for (int64_t left; (left = time_ms - clock_now_ms()) > 0;) {
        int64_t step = min64(left, SECOND_MS);
        struct timespec timeout = {step / SECOND_MS, step % SECOND_MS * 1000000};
        if (sigtimedwait(signals, NULL, &timeout) > 0)
            return false;
    }
    return true;
}

enum exit_status command_sleep(struct invocation *invocation)
{
    (void)invocation;
    struct error error;
    struct slot slot = {0};
    if (!read_slot(&slot, &error))
        return command_failed(&error);

    /* Process 1 of a container gets no signal that it neither handles nor blocks. */
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigprocmask(SIG_BLOCK, &signals, NULL);

    int64_t now_ms = floor_divide(clock_now_ms(), SECOND_MS) * SECOND_MS,
            start_ms = slot_next_start(slot, now_ms);
    bool sleeps = !environment_value("DRY_RUN");
    CLEANUP(buffer_free) struct buffer line = {0};
    buffer_printf(&line, "slot %" PRId64 " of %" PRId64 " starts at %s: %s %" PRId64 "s\n", slot.index,
                  slot.count, timestamp_format(start_ms).text, sleeps ? "sleeping" : "would sleep",
                  (start_ms - now_ms) / SECOND_MS);
    enum exit_status status = output_print(&line, EXIT_GO_AHEAD);
    if (status != EXIT_GO_AHEAD || !sleeps)
        return status;
    return sleep_until(start_ms, &signals) ? EXIT_GO_AHEAD : EXIT_TERMINATED;
}
