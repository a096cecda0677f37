/* A full node beside a new Deployment, for the tests of autoscalers. */
#pragma once

#include "fixture.h"
#include "policy/base/timestamp.h"

/* Starts over with the node `fixed`, which has 100m to spare. The pods' spec is `*spec`. */
struct workload *crowded(int32_t replicas, const char *requests, struct pod_spec **spec);
/* The verdict, the cause and the forecast: "at-risk needs-new-node completes". */
const char *answer(const struct workload *desired);
const char *said(const struct workload *desired);

#define WILL_COME "at-risk needs-new-node completes"
#define MAY_COME "at-risk needs-new-node none"
#define UNLIKELY "at-risk new-node-unlikely stalls"
#define NO_ROOM "stalls insufficient-cpu stalls"
#define NOW_MS (1000 * DAY_MS)
