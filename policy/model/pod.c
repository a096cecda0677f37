/* A pod's effective resources, as in component-helpers/resource of Kubernetes 1.34. */
#include "policy/model/pod.h"

static quantity containers_total(const struct pod_spec *spec, const char *resource, bool limits)
{
    quantity running = 0, sidecars = 0, peak = 0;
    FOR_EACH (container, spec->containers) {
        quantity own = resource_value(limits ? container->limits : container->requests, resource);
        if (container->role == CONTAINER_INIT) {
            peak = sidecars + own > peak ? sidecars + own : peak;
            continue;
        }
        running += own;
        sidecars += container->role == CONTAINER_SIDECAR ? own : 0;
    }
    return running > peak ? running : peak;
}

quantity containers_request(const struct pod_spec *spec, const char *resource)
{
    return containers_total(spec, resource, false);
}

quantity pod_spec_request(const struct pod_spec *spec, const char *resource)
{
    const struct amount *whole = resource_find(spec->pod_requests, resource);
    return (whole ? whole->value : containers_request(spec, resource)) +
           resource_value(spec->overhead, resource);
}

quantity pod_spec_limit(const struct pod_spec *spec, const char *resource)
{
    const struct amount *whole = resource_find(spec->pod_limits, resource);
    quantity limit = whole ? whole->value : containers_total(spec, resource, true);
    /* Overhead does not put a limit on a pod that has none. */
    return limit ? limit + resource_value(spec->overhead, resource) : 0;
}

resource_list pod_spec_requests(struct arena *arena, const struct pod_spec *spec)
{
    resource_list named = resources_defaulted(arena, spec->pod_requests, spec->overhead);
    FOR_EACH (container, spec->containers)
        named = resources_defaulted(arena, named, container->requests);
    struct amount *totals = NEW_ARRAY(arena, struct amount, named.count);
    for (size_t i = 0; i < named.count; i++)
        totals[i] = (struct amount){named.items[i].name, pod_spec_request(spec, named.items[i].name)};
    return resources_with(arena, (resource_list){totals, named.count}, "pods", 1000);
}

const struct container *container_named(const struct pod_spec *spec, const char *name)
{
    FOR_EACH (container, spec->containers)
        if (text_equal(container->name, name))
            return container;
    return NULL;
}
