/* The calls of one question. Their answers live in `scratch`, which unwinds when it is full. */
#pragma once

#include "policy/headroom/dry_run/question.h"
#include "server/dry_run/refusal.h"
#include "server/kube/client.h"

struct dry_run_calls {
    struct kube *kube;
    int64_t deadline_ms; /* on the monotonic clock */
    struct arena *scratch;
};

/* The pod as the API server would store it; or NULL, with the refusal. */
const struct json *call_dry_run(const struct dry_run_calls *calls, const struct pod_question *question,
                                const struct json *workload, struct refusal *refusal);
/* NULL when it is absent or cannot be read. It takes only the right to list. */
const struct json *call_for_object(const struct dry_run_calls *calls, struct object object);
