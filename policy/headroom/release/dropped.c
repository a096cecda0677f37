#include "policy/headroom/release/dropped.h"

#include <stdlib.h>

#include "policy/cluster/helm_release.h"

static label_set annotations_of(const struct object *object)
{
    if (object->kind == KIND_QUOTA)
        return ((const struct quota *)object)->metadata.annotations;
    if (object->kind == KIND_LIMIT_RANGE)
        return ((const struct limit_range *)object)->metadata.annotations;
    return ((const struct workload *)object)->metadata.annotations;
}

/* Helm deletes only what the revision that it replaces had. A failed upgrade may have left more behind. */
static bool was_in_previous(const struct release *release, const struct object *object)
{
    if (!release->previous)
        return true;
    FOR_EACH (manifest, *release->previous)
        if (manifest->object && same_object(manifest->object, object))
            return true;
    return false;
}

static bool is_dropped(const struct release *release, const struct release_order *order,
                       const struct object *object, struct arena *arena)
{
    label_set annotations = annotations_of(object);
    return text_equal(label_value(annotations, RELEASE_NAME_KEY), release->name) &&
           text_equal(label_value(annotations, RELEASE_NAMESPACE_KEY), release->ns) &&
           !text_equal(label_value(annotations, "helm.sh/resource-policy"), "keep") &&
           !table_get(&order->first_by_key,
                      manifest_key(arena, KINDS[object->kind].name, object->ns, object->name)) &&
           was_in_previous(release, object);
}

static int by_place(const void *left, const void *right)
{
    const struct object *a = *(const struct object *const *)left, *b = *(const struct object *const *)right;
    int order = a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->ns, b->ns);
    return order != 0 ? order : strcmp(a->name, b->name);
}

object_list release_drops(const struct cluster *cluster, const struct release *release,
                          const struct release_order *order, struct arena *arena)
{
    VECTOR(const struct object *) dropped = {0};
    if (!release->name || release->operation != RELEASE_UPGRADE)
        return (object_list){0};
    FOR_EACH_ENTRY (in_ns, &cluster->namespaces)
        for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
            if (!KINDS[kind].workload && kind != KIND_QUOTA && kind != KIND_LIMIT_RANGE)
                continue;
            FOR_EACH_ENTRY (entry, &((const struct namespace_index *)in_ns->value)->objects[kind])
                if (is_dropped(release, order, entry->value, arena))
                    APPEND(arena, dropped, entry->value);
        }
    if (dropped.count > 1)
        qsort(dropped.items, dropped.count, sizeof *dropped.items, by_place);
    return (object_list){dropped.items, dropped.count};
}
