/* Amounts of named resources: exact as objects state them, and rounded as the scheduler counts them. */
#pragma once

#include "policy/model/quantity.h"

struct amount {
    const char *name;
    quantity value;
};
typedef SLICE(struct amount) resource_list;

/* NULL when the resource is not listed, which differs from zero. */
const struct amount *resource_find(resource_list list, const char *name);
quantity resource_value(resource_list list, const char *name);
bool resources_equal(resource_list a, resource_list b);
/* A copy with that resource added or replaced. */
resource_list resources_with(struct arena *arena, resource_list list, const char *name, quantity value);
resource_list resources_without(struct arena *arena, resource_list list, const char *name);
/* `list` with the resources that it lacks taken from `defaults`. */
resource_list resources_defaulted(struct arena *arena, resource_list list, resource_list defaults);

enum core_resource { RESOURCE_CPU, RESOURCE_MEMORY, RESOURCE_STORAGE, RESOURCE_PODS, CORE_RESOURCES };
extern const char *const CORE_RESOURCE_NAMES[CORE_RESOURCES];
/* CORE_RESOURCES for any other name. */
enum core_resource core_resource_named(const char *name);

struct extended_units {
    const char *name;
    int64_t units;
};

/* In scheduler units (see quantity_units). Huge pages count as extended. */
struct usage {
    int64_t core[CORE_RESOURCES];
    SLICE(struct extended_units) extended;
};

int64_t usage_of(const struct usage *usage, const char *name);
/* Rounds a list. `extended` has room for one entry for each of its resources. */
struct usage usage_from(resource_list list, struct extended_units *extended);
