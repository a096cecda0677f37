/* Lists of one kind, straight into an arena, for those who need no cache. Nothing here unwinds. */
#pragma once

#include "policy/readiness/app.h"
#include "policy/readiness/events.h"
#include "policy/readiness/nodes.h"
#include "server/kube/collection.h"

/* Set the collection's client, and its namespace, selectors and timeout as needed. */

typedef VECTOR(const struct object *) object_vector;

/* Adds the objects of a kind. One that cannot be decoded fails the list. */
bool gather_objects(struct collection *collection, enum kind kind, struct arena *arena,
                    object_vector *objects, struct error *error) MUST_USE;
/* A node that cannot be decoded is left out, and `skipped` gets the cause. */
bool gather_nodes(struct collection *collection, struct arena *arena, node_list *nodes, text_vector *skipped,
                  struct error *error) MUST_USE;
/* Adds the objects of the collection's kind. */
bool gather_components(struct collection *collection, enum component_kind kind, struct arena *arena,
                       component_vector *components, struct error *error) MUST_USE;
/* Adds Events. */
bool gather_events(struct collection *collection, struct arena *arena, event_vector *events,
                   struct error *error) MUST_USE;
