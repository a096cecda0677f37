/* What a Helm upgrade deletes: the live objects that carry its release's marks, and that it no longer has. */
#pragma once

#include "policy/headroom/release/order.h"

/* Workloads, ResourceQuotas and LimitRanges, by kind, namespace and name. */
object_list release_drops(const struct cluster *cluster, const struct release *release,
                          const struct release_order *order, struct arena *arena);
