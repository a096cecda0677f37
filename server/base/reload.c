#include "server/base/reload.h"

#include <sys/stat.h>

#include "policy/base/hash.h"
#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/metrics.h"

/* A failure can pass without a change to the files: a certificate becomes valid, or memory is freed. */
#define RETRY_MS (2 * SECOND_MS)

static const struct metric RELOADS = {.name = "berth_reloads_total",
                                      .help = "Times that a changed file was read again.",
                                      .type = METRIC_COUNTER,
                                      .labels = {"file", "result"}};
static const struct metric FAILING = {.name = "berth_reload_failing",
                                      .help = "1 while a file is unusable and an earlier version is in use.",
                                      .type = METRIC_GAUGE,
                                      .labels = {"file"}};

static uint64_t stamp(const struct reload *reload)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < RELOAD_FILES && reload->paths[i]; i++) {
        struct stat file;
        if (stat(reload->paths[i], &file) != 0)
            file = (struct stat){0};
        uint64_t parts[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_ctim.tv_sec,
                            (uint64_t)file.st_ctim.tv_nsec};
        for (size_t part = 0; part < COUNT_OF(parts); part++)
            hash = hash_mix(hash, parts[part]);
    }
    return hash;
}

void reload_begin(struct reload *reload)
{
    if (!reload->paths[0])
        return;
    reload->seen = reload->tried = stamp(reload);
    metric_record(&RELOADS, LABELS(reload->name, "ok"), 0);
    metric_record(&RELOADS, LABELS(reload->name, "failed"), 0);
    metric_record(&FAILING, LABELS(reload->name), 0);
}

bool reload_is_torn(const struct reload *reload)
{
    return stamp(reload) != reload->tried;
}

static void load(struct reload *reload, bool is_retry)
{
    struct error error;
    reload->tried = reload->seen;
    reload->failing = !reload->load(reload->context, &error);
    reload->retry_ms = clock_monotonic_ms() + RETRY_MS;
    if (reload->failing && (is_retry || reload_is_torn(reload)))
        return;
    if (reload->failing)
        log_write(LOG_ERROR, "cannot reload the %s, so the old one stays: %s", reload->name, error.text);
    else
        log_write(LOG_INFO, "reloaded the %s", reload->name);
    metric_record(&FAILING, LABELS(reload->name), reload->failing);
    metric_record(&RELOADS, LABELS(reload->name, reload->failing ? "failed" : "ok"), 1);
}

void reload_look(struct reload *reload, bool forced)
{
    if (!reload->paths[0])
        return;
    uint64_t before = reload->seen;
    reload->seen = stamp(reload);
    bool rested = reload->seen == before;
    if (forced || (rested && reload->seen != reload->tried))
        load(reload, false);
    else if (rested && reload->failing && clock_monotonic_ms() >= reload->retry_ms)
        load(reload, true);
}
