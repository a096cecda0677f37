/* A write of a Helm operation that took its turn as a whole. It never waits, and its rollout uses that turn's
 * place. */
#pragma once

#include "policy/stagger/queue.h"

/* For a settled queue, which then borrows the rollout's names. */
struct turn queue_join(struct queue *queue, const struct stagger_group *group, const struct rollout *rollout,
                       int64_t now_ms, struct arena *arena);
