/*
 * Helm and Argo CD apply custom resources after workloads. So the review of one workload cannot see a
 * NodePool that its release brings for it, and a refusal could keep that pool from being created.
 */
#pragma once

#include "policy/scheduling/supply/supply.h"
#include "policy/workloads/change.h"

/* Whether a release sent the change, and neither a node nor a pool would take pods like `spec` so far. */
bool may_await_later_pool(const struct supply *supply, struct change change, const struct pod_spec *spec,
                          struct arena *arena);
