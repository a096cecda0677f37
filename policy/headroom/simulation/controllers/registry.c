/* Which controller plays each kind of workload. */
#include "policy/headroom/simulation/state.h"

static controller_plan *const CONTROLLERS[KIND_COUNT] = {
    [KIND_DEPLOYMENT] = plan_deployment,
    [KIND_STATEFUL_SET] = plan_stateful_set,
    [KIND_DAEMON_SET] = plan_daemon_set,
    [KIND_JOB] = plan_job,
};

/* For FIDELITY_ALONE: the controller's old pods go at once, and it starts none. */
static void withdraw(struct simulation *sim, struct controller *controller)
{
    FOR_EACH (existing, controller->existing_pods)
        if ((*existing)->pod)
            sim_remove_pod(sim, (*existing)->pod, (*existing)->node);
    controller->existing_pods.count = 0;
    controller->old_pods = controller->waiting = controller->uncreated = 0;
    controller->idle = true;
}

struct controller *sim_add_change(struct simulation *sim, enum role role, struct change change)
{
    struct controller *controller = sim_add_controller(sim, role, change.desired);
    const struct revision_history *history = sim_history_of(sim, controller, change);
    FOR_EACH (owned, history->pods)
        class_set_add(&sim->controlled, owned->pod->pod_class, sim->arena);
    sim_remove_predecessor(sim, change, history);
    controller->may_adopt_current = history->may_adopt_current;
    CONTROLLERS[change.desired->object.kind](sim, controller, change, history);
    if (sim->fidelity == FIDELITY_ALONE && role != ROLE_JUDGED)
        withdraw(sim, controller);
    return controller;
}

struct controller *sim_add_planned(struct simulation *sim, const struct planned_change *planned)
{
    enum role role = planned->judged ? ROLE_JUDGED : ROLE_SAME_RELEASE;
    if (!planned->replacement)
        return sim_add_change(sim, role, planned->change);
    struct controller *controller = sim_add_controller(sim, role, planned->change.desired);
    plan_replacement(sim, controller, planned->replacement);
    if (sim->fidelity == FIDELITY_ALONE && role != ROLE_JUDGED)
        withdraw(sim, controller);
    return controller;
}
