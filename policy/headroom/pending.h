/* Why a pod that exists has no node. */
#pragma once

#include "policy/headroom/headroom.h"

/* The finding about its rollout if that is stuck, and else about the pod alone. The evidence must be usable.
 */
struct finding pending_pod_judge(const struct evidence *evidence, const struct headroom_rules *rules,
                                 const struct pod *pod, struct arena *arena);

/* Reasons, then fixes, as lines. None if there is no such pod, no usable evidence, or room for it. */
text_vector pending_pod_explain(const struct evidence *evidence, const struct headroom_rules *rules,
                                const char *ns, const char *pod_name, struct arena *arena);
