#include "server/base/cancel.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "server/base/clock.h"

bool cancel_open(struct cancel *cancel, struct error *error)
{
    cancel->descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return cancel->descriptor >= 0 ||
           error_set(error, "cannot make an event descriptor: %s", strerror(errno));
}

void cancel_close(struct cancel *cancel)
{
    if (cancel->descriptor >= 0)
        close(cancel->descriptor);
    cancel->descriptor = -1;
}

void cancel_fire(const struct cancel *cancel)
{
    eventfd_write(cancel->descriptor, 1);
}

bool cancel_wait(const struct cancel *cancel, int64_t duration_ms)
{
    struct pollfd fired = {.fd = cancel ? cancel->descriptor : -1, .events = POLLIN};
    int64_t deadline_ms = saturating_add(clock_monotonic_ms(), duration_ms);
    do {
        if (poll(&fired, 1, (int)max64(0, min64(duration_ms, INT32_MAX))) > 0)
            return true;
        duration_ms = deadline_ms - clock_monotonic_ms();
    } while (duration_ms > 0);
    return false;
}
