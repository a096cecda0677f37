#include "policy/model/resources.h"

const char *const CORE_RESOURCE_NAMES[CORE_RESOURCES] = {"cpu", "memory", "ephemeral-storage", "pods"};

const struct amount *resource_find(resource_list list, const char *name)
{
    FOR_EACH (amount, list)
        if (text_equal(amount->name, name))
            return amount;
    return NULL;
}

quantity resource_value(resource_list list, const char *name)
{
    const struct amount *amount = resource_find(list, name);
    return amount ? amount->value : 0;
}

resource_list resources_with(struct arena *arena, resource_list list, const char *name, quantity value)
{
    struct amount *items = NEW_ARRAY(arena, struct amount, list.count + 1);
    size_t count = 0;
    FOR_EACH (amount, list)
        if (!text_equal(amount->name, name))
            items[count++] = *amount;
    items[count++] = (struct amount){name, value};
    return (resource_list){items, count};
}

resource_list resources_without(struct arena *arena, resource_list list, const char *name)
{
    resource_list named_last = resources_with(arena, list, name, 0);
    return (resource_list){named_last.items, named_last.count - 1};
}

resource_list resources_defaulted(struct arena *arena, resource_list list, resource_list defaults)
{
    if (defaults.count == 0)
        return list;
    struct amount *items = NEW_ARRAY(arena, struct amount, list.count + defaults.count);
    size_t count = 0;
    FOR_EACH (amount, list)
        items[count++] = *amount;
    FOR_EACH (amount, defaults)
        if (!resource_find(list, amount->name))
            items[count++] = *amount;
    return (resource_list){items, count};
}

enum core_resource core_resource_named(const char *name)
{
    enum core_resource resource = RESOURCE_CPU;
    while (resource < CORE_RESOURCES && !text_equal(name, CORE_RESOURCE_NAMES[resource]))
        resource++;
    return resource;
}

int64_t usage_of(const struct usage *usage, const char *name)
{
    FOR_EACH (extended, usage->extended)
        if (text_equal(extended->name, name))
            return extended->units;
    enum core_resource resource = core_resource_named(name);
    return resource < CORE_RESOURCES ? usage->core[resource] : 0;
}

struct usage usage_from(resource_list list, struct extended_units *extended)
{
    struct usage usage = {.extended = {extended, 0}};
    FOR_EACH (amount, list) {
        int64_t units = quantity_units(amount->name, amount->value);
        enum core_resource resource = core_resource_named(amount->name);
        if (resource < CORE_RESOURCES)
            usage.core[resource] = units;
        else if (units > 0)
            extended[usage.extended.count++] = (struct extended_units){amount->name, units};
    }
    return usage;
}

bool resources_equal(resource_list a, resource_list b)
{
    FOR_EACH (amount, a)
        if (!resource_find(b, amount->name) || resource_value(b, amount->name) != amount->value)
            return false;
    return a.count == b.count;
}
