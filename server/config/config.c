#include "server/config/config.h"

#include "policy/base/timestamp.h"

static const char *const MODE_NAMES[] = {"off", "audit", "warn", "enforce"};

const char *mode_name(enum mode mode)
{
    return MODE_NAMES[mode];
}

bool mode_parse(const char *text, enum mode *mode)
{
    for (size_t i = 0; i < COUNT_OF(MODE_NAMES); i++) {
        if (text_equal(text, MODE_NAMES[i])) {
            *mode = (enum mode)i;
            return true;
        }
    }
    return false;
}

struct config config_defaults(void)
{
    return (struct config){
        .mode = MODE_WARN,
        .log_level = LOG_INFO,
        .headroom = {.cpu_margin = 50,
                     .work_budget = HEADROOM_WORK_BUDGET,
                     .expected = {.settle_ms = 30 * SECOND_MS, .join_ms = 15 * MINUTE_MS}},
        .berth_namespace = "berth-system",
        .stagger = {.timeouts = {.max_wait_ms = 2 * MINUTE_MS, .rollout_timeout_ms = 5 * MINUTE_MS}},
        .suspension = {SUSPENSION_PREFIX, "kube-ns-suspender", "UTC", 4 * HOUR_MS, false},
        .outcomes = {.stall_ms = 2 * MINUTE_MS, .fail_ms = 10 * MINUTE_MS},
        .hold_ms = 10 * SECOND_MS,
        .live_max_age_ms = 2 * MINUTE_MS,
        .saved_max_age_ms = 15 * MINUTE_MS,
        .election = {15 * SECOND_MS, 10 * SECOND_MS, 2 * SECOND_MS},
    };
}
