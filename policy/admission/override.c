#include "policy/admission/override.h"

#include "policy/base/timestamp.h"
#include "policy/model/keys.h"

#define SUGGESTED_MS HOUR_MS

struct override override_read(label_set annotations, const char *holder, int64_t now_ms, struct arena *arena)
{
    const char *text = label_value(annotations, OVERRIDE_UNTIL_KEY);
    if (!text)
        return (struct override){0};
    int64_t until_ms = 0;
    struct override override = {.state = OVERRIDE_INVALID};
    const char *fault = NULL;
    if (!timestamp_parse(text, &until_ms)) {
        fault = "is not an RFC 3339 time such as 2027-01-05T10:30:00Z";
    } else if (until_ms > now_ms + DAY_MS) {
        fault = "is more than 24h ahead";
    } else if (until_ms <= now_ms) {
        override.state = OVERRIDE_EXPIRED;
        fault = "has passed";
    }
    if (fault) {
        override.complaint = arena_printf(arena, OVERRIDE_UNTIL_KEY " on the %s is ignored: \"%.64s\" %s",
                                          holder, text, fault);
        return override;
    }
    const char *reason = label_value(annotations, OVERRIDE_REASON_KEY);
    return (struct override){
        .state = OVERRIDE_ACTIVE,
        .until = arena_copy(arena, timestamp_format(until_ms).text),
        .reason = arena_copy(arena, reason),
    };
}

const char *override_command(const char *ns, int64_t now_ms, struct arena *arena)
{
    int64_t until_ms = floor_divide(now_ms + SUGGESTED_MS, MINUTE_MS) * MINUTE_MS;
    return arena_printf(arena, "kubectl annotate --overwrite namespace %s " OVERRIDE_UNTIL_KEY "=%s", ns,
                        timestamp_format(until_ms).text);
}
