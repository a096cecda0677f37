/* Sends the steps of policy/suspension/plan.h, each on condition of its object's version. */
#pragma once

#include "policy/suspension/plan.h"
#include "server/controller/write.h"

/* `context` is the pass. */
enum send_state step_send_state(void *context, const struct step *step);
enum write_result step_send(struct pass *pass, const struct step *step);
/* What the step patches, as a role names it: `deployments/scale`. */
const char *step_resource(const struct step *step, struct arena *arena);
