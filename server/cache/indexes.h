/* Keeps the indexes of a `struct cluster` in step with its objects. The caller does the locking. */
#pragma once

#include "policy/cluster/cluster.h"
#include "server/cache/slab.h"

/*
 * `old` is the object of that name that it replaces, or NULL. False, with no change, when memory runs out.
 * `nodes` holds the node states close together, because a refusal reads every one of them.
 */
bool indexes_put(struct cluster *cluster, struct slab *nodes, const struct object *object,
                 const struct object *old) MUST_USE;
void indexes_remove(struct cluster *cluster, struct slab *nodes, const struct object *object);
/* Every object must have been removed. */
void indexes_free(struct cluster *cluster);
