/* The LimitRanger admission plugin: PodMutateLimitFunc and PodValidateLimitFunc. */
#include "policy/scheduling/pod/effective.h"

static const char *amount_text(const struct effective_pod *effective, const char *resource, quantity value)
{
    return quantity_format(effective->arena, resource, quantity_units(resource, value));
}

/* The order among LimitRanges is unspecified, so where two differ either may win. */
static resource_list merge_defaults(struct effective_pod *effective, resource_list merged, resource_list more)
{
    FOR_EACH (amount, more) {
        const struct amount *known = resource_find(merged, amount->name);
        effective->defaults_differ = effective->defaults_differ || (known && known->value != amount->value);
        if (!known || (amount->value < known->value) == effective->low_defaults)
            merged = resources_with(effective->arena, merged, amount->name, amount->value);
    }
    return merged;
}

static void fill(struct effective_pod *effective, resource_list *list, resource_list defaults)
{
    size_t before = list->count;
    *list = resources_defaulted(effective->arena, *list, defaults);
    effective->limit_ranged = effective->limit_ranged || list->count > before;
}

static void check_default_limits(struct effective_pod *effective, const struct container *container,
                                 resource_list limits)
{
    FOR_EACH (limit, limits) {
        quantity request = resource_value(container->requests, limit->name);
        if (!resource_find(container->limits, limit->name) && request > limit->value)
            effective_pod_reject(
                effective, CAUSE_LIMIT_RANGE,
                "container %s requests %s %s, above the limit of %s that a LimitRange gives it by default",
                container->name, amount_text(effective, limit->name, request), limit->name,
                amount_text(effective, limit->name, limit->value));
    }
}

void effective_pod_default_limits(struct effective_pod *effective, object_list limit_ranges)
{
    struct arena *arena = effective->arena;
    resource_list limits = {0}, requests = {0};
    FOR_EACH (object, limit_ranges)
        FOR_EACH (item, ((const struct limit_range *)*object)->limits) {
            if (item->whole_pod)
                continue;
            /* The API server fills these in too, but a release's own LimitRange has not been there yet. */
            resource_list limit = resources_defaulted(arena, item->default_limit, item->max);
            resource_list request = resources_defaulted(arena, item->default_request, limit);
            limits = merge_defaults(effective, limits, limit);
            requests = merge_defaults(effective, requests, resources_defaulted(arena, request, item->min));
        }
    for (size_t i = 0; i < effective->spec.containers.count; i++) {
        fill(effective, &effective->containers[i].requests, requests);
        check_default_limits(effective, &effective->containers[i], limits);
        fill(effective, &effective->containers[i].limits, limits);
    }
}

/* A container, or the pod as a whole. */
struct bounded {
    const char *name;
    resource_list requests, limits;
};

static void reject(struct effective_pod *effective, const char *range, const struct bounded *subject,
                   const char *rule, const struct amount *bound)
{
    const struct amount *request = resource_find(subject->requests, bound->name);
    const struct amount *limit = resource_find(subject->limits, bound->name);
    effective->limit_ranged = true;
    effective_pod_reject(
        effective, CAUSE_LIMIT_RANGE, "LimitRange %s %s, and %s has %s request %s and limit %s", range, rule,
        subject->name, bound->name, request ? amount_text(effective, bound->name, request->value) : "unset",
        limit ? amount_text(effective, bound->name, limit->value) : "unset");
}

static void check_bounds(struct effective_pod *effective, const char *range, const struct limit_item *item,
                         const struct bounded *subject)
{
    struct arena *arena = effective->arena;
    FOR_EACH (min, item->min) {
        const struct amount *request = resource_find(subject->requests, min->name);
        const struct amount *limit = resource_find(subject->limits, min->name);
        if (!request || request->value < min->value || (limit && limit->value < min->value))
            reject(effective, range, subject,
                   arena_printf(arena, "wants at least %s", amount_text(effective, min->name, min->value)),
                   min);
    }
    FOR_EACH (max, item->max) {
        const struct amount *limit = resource_find(subject->limits, max->name);
        if (!limit || limit->value > max->value || resource_value(subject->requests, max->name) > max->value)
            reject(effective, range, subject,
                   arena_printf(arena, "wants a limit of at most %s",
                                amount_text(effective, max->name, max->value)),
                   max);
    }
    FOR_EACH (ratio, item->max_ratio) {
        quantity request = resource_value(subject->requests, ratio->name);
        quantity limit = resource_value(subject->limits, ratio->name);
        if (request == 0 || limit == 0 || (double)limit / (double)request * 1000 > (double)ratio->value)
            reject(effective, range, subject,
                   arena_printf(arena, "wants a limit of at most %g times the request",
                                (double)ratio->value / 1000),
                   ratio);
    }
}

static struct bounded whole_pod(const struct effective_pod *effective)
{
    struct pod_spec spec = effective->spec;
    spec.overhead = (resource_list){0};
    struct bounded pod = {"the pod", pod_spec_requests(effective->arena, &spec), {0}};
    FOR_EACH (request, pod.requests) {
        quantity limit = pod_spec_limit(&spec, request->name);
        if (limit)
            pod.limits = resources_with(effective->arena, pod.limits, request->name, limit);
    }
    return pod;
}

void effective_pod_check_limits(struct effective_pod *effective, object_list limit_ranges)
{

    FOR_EACH (object, limit_ranges)
        FOR_EACH (item, ((const struct limit_range *)*object)->limits) {
            if (item->whole_pod) {
                struct bounded pod = whole_pod(effective);
                check_bounds(effective, (*object)->name, item, &pod);
                continue;
            }
            FOR_EACH (container, effective->spec.containers) {
                struct bounded subject = {arena_printf(effective->arena, "container %s", container->name),
                                          container->requests, container->limits};
                check_bounds(effective, (*object)->name, item, &subject);
            }
        }
}
