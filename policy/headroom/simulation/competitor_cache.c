#include "policy/headroom/simulation/competitor_cache.h"

/* Filling the cache is not charged to the work budget, so its size is bounded. */
enum { MOST_CACHED = 256 };

struct competitor_cache {
    const struct evidence *evidence;
    struct table competitors;
};

struct change change_of_held(const struct cluster *cluster, const struct workload *held)
{
    const struct object *object = &held->object;
    return (struct change){held, KINDS[object->kind].runs_to_completion
                                     ? NULL
                                     : cluster_find(cluster, object->kind, object->ns, object->name)};
}

/* Two workloads with one key are harmless: the second is not cached. */
static const char *key_of(const struct workload *workload)
{
    return workload->metadata.uid ? workload->metadata.uid : workload->object.name;
}

static void add(struct competitor_cache *cache, struct change change)
{
    const struct workload *desired = change.desired;
    const char *key = key_of(desired);
    if (traits_of(desired)->per_node || cache->competitors.count == MOST_CACHED ||
        table_get(&cache->competitors, key))
        return;
    struct arena *arena = cache->competitors.arena;
    struct cached_competitor *competitor = NEW(arena, struct cached_competitor);
    competitor->change = change;
    competitor->history = revision_history_of(cache->evidence->cluster, change, arena);
    const struct effective_pod *effective =
        effective_pod_of(cache->evidence, desired->object.ns, desired->pod.spec, &competitor->history,
                         &competitor->assumptions, arena);
    competitor->effective = competitor->assumptions.consulted ? NULL : effective;
    table_put(&cache->competitors, key, competitor);
}

const struct competitor_cache *competitor_cache_new(const struct evaluation *evaluation)
{
    const struct evidence *evidence = evaluation->evidence;
    struct competitor_cache *cache = NEW(evaluation->arena, struct competitor_cache);
    *cache = (struct competitor_cache){evidence, {.arena = evaluation->arena}};
    FOR_EACH (held, evidence->held)
        add(cache, change_of_held(evidence->cluster, *held));
    FOR_EACH (workload, evidence->cluster->unfinished)
        add(cache, (struct change){*workload, *workload});
    return cache;
}

const struct cached_competitor *competitor_cache_find(const struct evaluation *evaluation,
                                                      const struct workload *desired)
{
    const struct competitor_cache *cache = evaluation->competitor_cache;
    if (!cache || cache->evidence != evaluation->evidence)
        return NULL;
    const struct cached_competitor *competitor = table_get(&cache->competitors, key_of(desired));
    return competitor && competitor->change.desired == desired ? competitor : NULL;
}
