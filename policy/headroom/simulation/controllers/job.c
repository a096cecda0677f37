/* The Job controller (manageJob). Its pods can run one after another, so room for one is enough to finish. */
#include "policy/headroom/simulation/state.h"

void plan_job(struct simulation *sim, struct controller *controller, struct change change,
              const struct revision_history *history)
{
    controller->pod_set = sim_new_pod_set(sim, controller, &change.desired->pod, history);
    controller->target = controller->most_at_rest = change_starts_pods(change);
}
