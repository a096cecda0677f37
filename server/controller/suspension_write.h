/* Sends the steps of policy/suspension/plan.h, each on condition of its object's version. */
#pragma once

#include "policy/suspension/plan.h"
#include "server/controller/write.h"

/* `context` is the pass. */
enum send_state step_send_state(void *context, const struct step *step);
enum write_result step_send(struct pass *pass, const struct step *step);
/* A sentence for a step that the API server refused. It names the resource as a Role does. */
const char *step_refusal(const struct step *step, struct arena *arena);
