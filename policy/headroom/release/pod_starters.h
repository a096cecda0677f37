/* What starts pods in a release without being one of its workloads. */
#pragma once

#include "policy/headroom/release/release.h"

/* Adds an at-risk finding for each kind that is not judged, and for each CronJob whose pod could not run. */
void add_other_pod_starters(const struct evidence *evidence, const struct headroom_rules *rules,
                            const struct release *release, struct release_findings *result,
                            struct arena *arena);
