/* The kinds of object that an answer rests on. How fresh the others are makes no difference to it. */
#pragma once

#include "policy/workloads/change.h"

/* A new kind counts as needed until it is left out here. */
#define KINDS_OF_ANY_VERDICT                                                                                 \
    (ALL_KINDS & ~(KIND_BIT(KIND_CRON_JOB) | KIND_BIT(KIND_POD_AUTOSCALER) | KIND_BIT(KIND_SCALED_OBJECT) |  \
                   KIND_BIT(KIND_ARGO_ROLLOUT)))

/* Those that show how far rollouts have come, and whether a change is a rollback. */
#define ROLLOUT_KINDS                                                                                        \
    (KIND_BIT(KIND_DEPLOYMENT) | KIND_BIT(KIND_STATEFUL_SET) | KIND_BIT(KIND_JOB) |                          \
     KIND_BIT(KIND_REPLICA_SET) | KIND_BIT(KIND_CONTROLLER_REVISION))

kind_set change_needs(struct change change);
