/* Pod-level resources: their defaults (DefaultPodLevelResources) and validatePodResourceConsistency. */
#include "policy/scheduling/pod/effective.h"

static bool any_container_requests(const struct pod_spec *spec, const char *resource)
{
    FOR_EACH (container, spec->containers)
        if (resource_find(container->requests, resource))
            return true;
    return false;
}

static bool all_containers_limit(const struct pod_spec *spec, const char *resource)
{
    FOR_EACH (container, spec->containers)
        if (!resource_find(container->limits, resource))
            return false;
    return true;
}

/* A missing request is the containers' total where they state one, or else the pod's limit. */
static void default_requests(struct pod_spec *spec, struct arena *arena)
{
    for (enum core_resource core = RESOURCE_CPU; core <= RESOURCE_MEMORY; core++) {
        const char *name = CORE_RESOURCE_NAMES[core];
        bool missing = spec->defaulted_pod_requests & 1 << core || !resource_find(spec->pod_requests, name);
        if (missing && any_container_requests(spec, name))
            spec->pod_requests =
                resources_with(arena, spec->pod_requests, name, containers_request(spec, name));
    }
    spec->pod_requests = resources_defaulted(arena, spec->pod_requests, spec->pod_limits);
}

static void default_limits(struct pod_spec *spec, struct arena *arena)
{
    struct pod_spec containers = {.containers = spec->containers};
    FOR_EACH (request, spec->pod_requests) {
        if (resource_find(spec->pod_limits, request->name) || !all_containers_limit(spec, request->name))
            continue;
        quantity total = pod_spec_limit(&containers, request->name);
        spec->pod_limits = resources_with(arena, spec->pod_limits, request->name,
                                          total > request->value ? total : request->value);
    }
}

void effective_pod_default_pod_level(struct effective_pod *effective)
{
    if (effective->spec.pod_limits.count > 0 || effective->late_defaults)
        default_requests(&effective->spec, effective->arena);
    if (effective->late_defaults)
        default_limits(&effective->spec, effective->arena);
}

static void check_at_most(struct effective_pod *effective, const char *what, quantity value,
                          const char *bound_name, const struct amount *bound)
{
    if (value <= bound->value)
        return;
    const char *name = bound->name;
    effective_pod_reject(effective, effective->limit_ranged ? CAUSE_LIMIT_RANGE : CAUSE_INVALID_POD,
                         "%s %s %s%s, above the pod-level %s of %s", what,
                         quantity_format(effective->arena, name, quantity_units(name, value)), name,
                         effective->limit_ranged ? " with a LimitRange's defaults" : "", bound_name,
                         quantity_format(effective->arena, name, quantity_units(name, bound->value)));
}

void effective_pod_check_pod_level(struct effective_pod *effective)
{
    const struct pod_spec *spec = &effective->spec;
    FOR_EACH (request, spec->pod_requests)
        check_at_most(effective, "its containers request", containers_request(spec, request->name), "request",
                      request);
    FOR_EACH (limit, spec->pod_limits) {
        check_at_most(effective, "the pod requests", resource_value(spec->pod_requests, limit->name), "limit",
                      limit);
        FOR_EACH (container, spec->containers)
            if (container->role == CONTAINER_APP)
                check_at_most(effective, "a container has a limit of",
                              resource_value(container->limits, limit->name), "limit", limit);
    }
}
