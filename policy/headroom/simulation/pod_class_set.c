#include "policy/headroom/simulation/pod_class_set.h"

static size_t place_for(const struct pod_class_set *set, const struct pod_class *pod_class)
{
    size_t low = 0;
    for (size_t high = set->sorted.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if ((uintptr_t)set->sorted.items[middle] < (uintptr_t)pod_class)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool class_set_has(const struct pod_class_set *set, const struct pod_class *pod_class)
{
    size_t at = place_for(set, pod_class);
    return at < set->sorted.count && set->sorted.items[at] == pod_class;
}

void class_set_add(struct pod_class_set *set, const struct pod_class *pod_class, struct arena *arena)
{
    if (class_set_has(set, pod_class))
        return;
    size_t at = place_for(set, pod_class);
    APPEND(arena, set->sorted, pod_class);
    const struct pod_class **classes = set->sorted.items;
    memmove(classes + at + 1, classes + at, (set->sorted.count - 1 - at) * sizeof *classes);
    classes[at] = pod_class;
}
