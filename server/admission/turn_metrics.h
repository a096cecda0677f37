/* Stagger's metrics. Any thread may call these. */
#pragma once

#include "policy/admission/decision.h"
#include "server/admission/lease_updates.h"

void turn_metrics_count(const struct decision *decision);
/* Reads the queues' lengths from the Leases: at most once a second, and only once a review has met a group.
 */
void turn_metrics_refresh(const struct lease_updates *updates);
