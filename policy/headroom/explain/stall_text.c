/* A stall diagnosis in words. */
#include <inttypes.h>

#include "policy/headroom/explain/messages.h"

/* Nodes' odd sizes leave amounts such as 988178022 bytes, which are rounded down to be readable. */
static const char *free_text(const struct insufficient_resource *resource, struct arena *arena)
{
    int64_t units = max64(0, resource->most_free), step = quantity_step(resource->name);
    bool round = units % 1000000 == 0 || units < step;
    return quantity_format(arena, resource->name, round ? units : units / step * step);
}

const char *fit_error_text(const struct fit_error *error, struct arena *arena)
{
    if (error->nodes == 0)
        return "the cluster has no nodes yet";
    text_vector parts = {0};
    FOR_EACH (resource, error->resources)
        if (resource->nodes > 0)
            APPEND(arena, parts,
                   arena_printf(arena, "%" PRId64 " insufficient %s (closest: %s, %s free)", resource->nodes,
                                resource->name, resource->closest->name, free_text(resource, arena)));
    /* The later a filter, the nearer its nodes came to fitting. */
    for (enum filter filter = FILTER_COUNT - 1; filter > FILTERS_PASSED; filter--) {
        int64_t nodes = error->failed[filter];
        if (nodes == 0 || !FILTERS[filter].failure)
            continue;
        const char *example =
            error->example[filter]
                ? arena_printf(arena, " (%s%s)", nodes > 1 ? "such as " : "", error->example[filter])
                : "";
        APPEND(arena, parts,
               arena_printf(arena, "%" PRId64 " %s%s", nodes, FILTERS[filter].failure, example));
    }
    return arena_printf(arena, "%" PRId64 "/%" PRId64 " nodes fit: %s", error->fitting, error->nodes,
                        arena_join(arena, text_list_of(parts), ", "));
}

static const char *needs(const struct fit_error *error, struct arena *arena)
{
    text_vector parts = {0};
    FOR_EACH (resource, error->resources)
        if (resource->nodes > 0)
            APPEND(arena, parts,
                   text_equal(resource->name, "pods")
                       ? "a place under a node's pod limit"
                       : arena_printf(arena, "%s %s",
                                      quantity_format(arena, resource->name, resource->needed),
                                      resource->name));
    return parts.count ? arena_printf(arena, "needs %s", arena_join(arena, text_list_of(parts), " with "))
                       : "fits on no node";
}

static const char *daemon_obstacle(const struct stall_diagnosis *stall, struct arena *arena)
{
    const struct daemon_stall *daemons = &stall->daemons;
    const char *key = stall->quota.resource;
    if (stall->type == STALL_REJECTED)
        return arena_printf(arena, "its pods would be refused: %s", stall->rejection);
    if (stall->type == STALL_QUOTA)
        return arena_printf(
            arena, "its pods for %" PRId64 " node%s need %s more %s than ResourceQuota %s has left of %s",
            daemons->wanted, plural(daemons->wanted), quantity_format(arena, key, stall->quota.missing), key,
            stall->quota.quota, quantity_format(arena, key, stall->quota.hard));
    text_vector names = {0};
    for (size_t i = 0; i < NODES_NAMED && daemons->named[i]; i++)
        APPEND(arena, names, daemons->named[i]->name);
    bool lacks_room = stall->fit_error.failed[FILTER_NODE_RESOURCES_FIT] > 0;
    return arena_printf(
        arena, "%" PRId64 " of its %" PRId64 " node%s (%s%s) cannot take its pod%s%s%s", daemons->blocked,
        daemons->wanted, plural(daemons->wanted), arena_join(arena, text_list_of(names), ", "),
        daemons->blocked > NODES_NAMED ? " and more" : "", daemons->surges ? " beside the old one" : "",
        lacks_room ? ", which " : "", lacks_room ? needs(&stall->fit_error, arena) : "");
}

static const char *daemon_stall_text(const struct stall_diagnosis *stall, struct arena *arena)
{
    const struct daemon_stall *daemons = &stall->daemons;
    const char *obstacle = daemon_obstacle(stall, arena);
    if (daemons->without == 0)
        return obstacle;
    return arena_printf(arena, "%s; %" PRId64 " node%s would be left without it%s", obstacle,
                        daemons->without, plural(daemons->without),
                        daemons->lost ? arena_printf(arena, ", and %" PRId64 " of those run%s it now",
                                                     daemons->lost, daemons->lost == 1 ? "s" : "")
                                      : "");
}

const char *stall_text(const struct stall_diagnosis *stall, const struct workload *workload,
                       struct arena *arena)
{
    if (stall->type == STALL_NOT_LOCATED)
        return "the nodes and quotas have no room for all its pods";
    if (traits_of(workload)->per_node)
        return daemon_stall_text(stall, arena);
    if (stall->type == STALL_REJECTED)
        return arena_printf(arena, "its pods would be refused: %s", stall->rejection);
    if (stall->stuck_pod)
        return arena_printf(arena, "pod %s %s, and a StatefulSet replaces nothing while it is Pending",
                            stall->stuck_pod->object.name, needs(&stall->fit_error, arena));
    const char *pod = traits_of(workload)->runs_to_completion ? "its pod"
                      : stall->surge_pod                      ? "the surge pod"
                                                              : "the next pod";
    int64_t unavailable = workload_unavailable(workload);
    const char *end = !stall->old_pods_remain
                          ? ""
                          : arena_printf(arena, " and no %sold pod may stop (maxUnavailable %" PRId64 ")",
                                         unavailable ? "further " : "", unavailable);
    if (stall->type == STALL_UNSCHEDULABLE)
        return arena_printf(arena, "%s %s%s", pod, needs(&stall->fit_error, arena), end);
    const char *key = stall->quota.resource;
    return arena_printf(arena, "%s needs %s %s, ResourceQuota %s has %s of %s left%s",
                        text_equal(key, "count/pods") && stall->quota_needed > 1 ? "with its finished pods it"
                                                                                 : pod,
                        quantity_format(arena, key, stall->quota_needed), key, stall->quota.quota,
                        quantity_format(arena, key, max64(0, stall->quota_needed - stall->quota.missing)),
                        quantity_format(arena, key, stall->quota.hard), end);
}
