/* The part of stagger that needs the clock and the Leases. It follows the decision, outside the cache's lock.
 */
#pragma once

#include "server/admission/lease_updates.h"
#include "server/admission/question.h"

/* The deadline is on the monotonic clock. It never unwinds: when the arena runs out, the change is admitted.
 */
void turns_decide(struct lease_updates *updates, struct review_result *result, int64_t deadline_ms);
/* Waits out what is left before an admitted change may start: half a second at most. */
void turns_pause(int64_t start_ms);
