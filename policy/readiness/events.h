/* What Events say about an object and its status does not. */
#pragma once

#include "policy/model/kind.h"

extern const struct kind_info EVENT_KIND;

/* The reason that the workload controllers give when the API server refuses one of their pods. */
#define FAILED_CREATE "FailedCreate"
/* The reasons of Berth's own Events about a write. */
#define ROLLOUT_REFUSED "RolloutRefused"
#define ROLLOUT_WOULD_BE_REFUSED "RolloutWouldBeRefused"

struct object_event {
    const char *uid; /* of the object that it is about */
    const char *reason, *message;
    int64_t time_ms; /* when it last happened */
};
typedef VECTOR(struct object_event) event_vector;

/* NULL if there is none. */
const struct object_event *latest_event(event_vector events, const char *uid, const char *reason);
/* "its controller last failed to create a pod at TIME: ..." */
const char *failed_creation_text(const struct object_event *event, struct arena *arena);
