/* Follows execHook in Helm, and syncTasks.Less in Argo CD's gitops-engine. */
#include "policy/headroom/release/order.h"

#include <stdlib.h>

static bool mentions_argo(const struct release *release)
{
    FOR_EACH (manifest, release->manifests)
        if (label_value(manifest->annotations, ARGO_HOOK_KEY) ||
            label_value(manifest->annotations, ARGO_WAVE_KEY))
            return true;
    return false;
}

static bool is_workload(const struct manifest *manifest)
{
    return manifest->object && KINDS[manifest->object->kind].workload;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int in_order(const void *left, const void *right)
{
    const struct application *a = left, *b = right;
    int order = a->phase != b->phase ? COMPARE(a->phase, b->phase) : COMPARE(a->weight, b->weight);
    /* Helm sorts hooks of one weight by name. Those of one name stay in its order of kinds, with workloads
     * last. */
    if (order == 0 && a->phase != PHASE_MAIN)
        order = strcmp(a->manifest->name, b->manifest->name);
    if (order == 0 && a->phase != PHASE_MAIN)
        order = COMPARE(is_workload(a->manifest), is_workload(b->manifest));
    return order != 0 ? order : COMPARE(a->manifest, b->manifest);
}

static const char *key_of(const struct manifest *manifest, struct arena *arena)
{
    return manifest_key(arena, manifest->kind_name, manifest->ns, manifest->name);
}

static void number_steps(struct release_order *order, struct arena *arena)
{
    order->first_by_key.arena = arena;
    const struct application *previous = NULL;
    FOR_EACH (application, order->applications) {
        bool same_wave =
            previous && previous->phase == application->phase && previous->weight == application->weight;
        /* Helm runs each hook by itself. */
        bool together = same_wave && (order->by_argo || application->phase == PHASE_MAIN);
        application->step = previous ? previous->step + !together : 0;
        order->has_waves |=
            previous && !same_wave && previous->phase == PHASE_MAIN && application->phase == PHASE_MAIN;
        const char *key = key_of(application->manifest, arena);
        if (!table_get(&order->first_by_key, key))
            table_put(&order->first_by_key, key, application);
        previous = application;
    }
}

struct release_order release_order_of(const struct release *release, bool honour_waves, struct arena *arena)
{
    struct release_order order = {.by_argo = release->operation == RELEASE_EITHER && mentions_argo(release)};
    unsigned fired = (release->operation == RELEASE_UPGRADE ? 0 : HOOK_PRE_INSTALL | HOOK_POST_INSTALL) |
                     (release->operation == RELEASE_INSTALL ? 0 : HOOK_PRE_UPGRADE | HOOK_POST_UPGRADE);
    struct table seen = {.arena = arena};
    /* Backwards, since the last of two ordinary objects with one name wins. Hooks may share a name. */
    for (size_t i = release->manifests.count; i-- > 0;) {
        const struct manifest *manifest = &release->manifests.items[i];
        struct hook hook = (order.by_argo ? argo_hook_of : helm_hook_of)(manifest->annotations);
        if (hook.events & fired & (HOOK_PRE_INSTALL | HOOK_PRE_UPGRADE))
            APPEND(arena, order.applications, {manifest, PHASE_PRE_HOOKS, .weight = hook.weight});
        if (hook.events & fired & (HOOK_POST_INSTALL | HOOK_POST_UPGRADE))
            APPEND(arena, order.applications, {manifest, PHASE_POST_HOOKS, .weight = hook.weight});
        const char *key = key_of(manifest, arena);
        if (hook.events ? !(hook.events & HOOK_SYNC) : table_get(&seen, key) != NULL)
            continue;
        if (!hook.events)
            table_put(&seen, key, (void *)manifest);
        APPEND(arena, order.applications, {manifest, PHASE_MAIN, .weight = honour_waves ? hook.weight : 0});
    }
    if (order.applications.count > 1)
        qsort(order.applications.items, order.applications.count, sizeof *order.applications.items, in_order);
    number_steps(&order, arena);
    return order;
}
