/* The rejections in a dry run that prove no stall. The others are in policy/scheduling/pod/answered.c. */
#pragma once

#include "policy/headroom/headroom.h"

/* False when there is none. */
bool dry_run_risk(const struct evidence *evidence, const struct workload *workload, struct remark *risk);
