/* The claims of the simulation's pods, and the nodes that those allow. */
#include "policy/headroom/simulation/state.h"

void sim_find_claims(struct simulation *sim)
{
    FOR_EACH (planned, sim->scenario->changes) {
        const struct workload *workload = planned->change.desired;
        sim->has_storage |= has_claims(workload->pod.spec) || workload->claim_templates.count > 0;
    }
    FOR_EACH (item, sim->pod_sets) {
        struct pod_set *pod_set = *item;
        if (pod_set->placeable || sim->has_storage)
            pod_set->claims = claims_of_pod(&sim->storage, pod_set->pod_class.ns, pod_set->pod_class.spec,
                                            pod_set->example ? pod_set->example->object.name : NULL);
    }
    FOR_EACH (controller, sim->controllers)
        if (sim->has_storage && (*controller)->workload && controller_starts(*controller) > 0)
            (*controller)->ordinal_claims = claims_of_ordinals(&sim->storage, (*controller)->workload);
}

void sim_add_claims_to(struct simulation *sim, const struct controller *controller,
                       struct volume_topology *topology, claim_vector claims)
{
    /* A competitor that gets a volume takes room, so for it that would be no optimistic assumption. */
    struct assumptions none = {0},
                       *assumptions = controller->role <= ROLE_SAME_RELEASE ? &sim->assumptions : &none;
    node_terms reach = sim->scenario->what_if.volume_reach;
    FOR_EACH (claim, claims) {
        topology_add_claim(topology, &sim->storage, claim, assumptions);
        if (reach.count > 0 && controller->role == ROLE_JUDGED &&
            claim_is_bound_blindly(claim, controller->workload))
            topology_add_terms(topology, reach, sim->arena);
    }
}
