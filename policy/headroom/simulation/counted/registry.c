#include "policy/headroom/simulation/state.h"

static const struct counted_type *const COUNTED_TYPES[] = {&ATTACHED_VOLUMES, &FREE_VOLUMES};

void sim_find_counted_resources(struct simulation *sim)
{
    for (size_t i = 0; i < COUNT_OF(COUNTED_TYPES); i++)
        COUNTED_TYPES[i]->find(sim);
}

void sim_add_counted_resource(struct simulation *sim, const char *name, struct counted_resource resource)
{
    APPEND(sim->arena, sim->resources, name);
    APPEND(sim->arena, sim->counted, resource);
}

const struct counted_resource *sim_counted_resource(const struct simulation *sim, size_t index)
{
    size_t requested = sim_requested_resources(sim);
    return index < requested ? NULL : &sim->counted.items[index - requested];
}

int64_t sim_worst_or_best(struct simulation *sim, int64_t worst, int64_t best)
{
    return worst != best && assuming(&sim->assumptions, ASSUME_VOLUMES_SUFFICE) ? best : worst;
}
