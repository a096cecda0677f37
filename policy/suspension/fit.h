/* Whether what a namespace is about to wake still fits in the cluster. */
#pragma once

#include "policy/headroom/headroom.h"
#include "policy/suspension/member.h"

/*
 * A sentence with the numbers, or NULL unless it is short of room. Running out of memory gives NULL too.
 * The workloads share one work budget: none is judged once that is used up. It adds the steps taken to
 * `spent`.
 */
const char *wake_shortage(const struct evidence *evidence, const struct headroom_rules *rules,
                          member_vector members, int64_t *spent, struct arena *arena);
