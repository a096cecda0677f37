/* A set of pod classes, by address. All zeroes is an empty one. */
#pragma once

#include "policy/model/pod.h"

struct pod_class_set {
    VECTOR(const struct pod_class *) sorted;
};

void class_set_add(struct pod_class_set *set, const struct pod_class *pod_class, struct arena *arena);
bool class_set_has(const struct pod_class_set *set, const struct pod_class *pod_class);
