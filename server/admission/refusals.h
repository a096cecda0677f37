/* Makes a refusal visible to people other than its sender, which may be a controller that tells nobody. */
#pragma once

#include "policy/admission/decision.h"
#include "server/audit/refusal_queue.h"
#include "server/codec/review.h"

/* Exports the counters at zero, so that an alert sees the first refusal as an increase. */
void refusals_begin(void);
/* Counts a refusal or a would-be refusal, and queues its Event. Dry runs are left out. `queue` may be NULL.
 */
void refusals_report(struct refusal_queue *queue, const struct review *review,
                     const struct decision *decision);
