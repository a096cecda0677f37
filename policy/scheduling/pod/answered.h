/* The effective pod where a dry run has shown what the API server makes of the template. */
#pragma once

#include "policy/cluster/pod_answer.h"
#include "policy/scheduling/pod/effective.h"

/* As effective_pod_of. `answer` may be NULL, and `written` may be what a fix makes of the spec that was asked
 * about. */
struct effective_pod *answered_pod_of(const struct evidence *evidence, const struct pod_answer *answer,
                                      const char *ns, const struct pod_spec *written,
                                      const struct revision_history *history, struct assumptions *assumptions,
                                      struct arena *arena);
