#include "policy/stagger/group.h"

#include <stdlib.h>

#include "policy/base/timestamp.h"

enum { LONGEST_NAME = 63 };

struct annotation_source {
    label_set annotations;
    const char *holder;
    text_vector *complaints;
    struct arena *arena;
};

static void complain(struct annotation_source source, const char *key, const char *fault)
{
    if (source.complaints)
        APPEND(source.arena, *source.complaints,
               arena_printf(source.arena, "%s on the %s is ignored: \"%.64s\" %s", key, source.holder,
                            label_value(source.annotations, key), fault));
}

bool stagger_name_is_valid(const char *name)
{
    size_t length = name ? strlen(name) : 0;
    return length > 0 && length <= LONGEST_NAME && name[0] != '-' && name[length - 1] != '-' &&
           strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-") == length;
}

int64_t stagger_interval_of(label_set annotations, const char *holder, text_vector *complaints,
                            struct arena *arena)
{
    const char *text = label_value(annotations, STAGGER_INTERVAL_KEY);
    int64_t interval_ms = 0;
    if (!text || (duration_parse(text, &interval_ms) && interval_ms > 0))
        return interval_ms;
    complain((struct annotation_source){annotations, holder, complaints, arena}, STAGGER_INTERVAL_KEY,
             "is not a positive duration such as 30s or 5m");
    return 0;
}

static int64_t read_limit(struct annotation_source source)
{
    const char *text = label_value(source.annotations, STAGGER_LIMIT_KEY);
    if (!text)
        return 0;
    char *end = NULL;
    int64_t limit = strtoll(text, &end, 10);
    if (limit >= 1 && limit <= STAGGER_LARGEST_LIMIT && !end[strspn(end, " ")])
        return limit;
    complain(source, STAGGER_LIMIT_KEY, "is not a whole number from 1 to 100");
    return 0;
}

static const struct stagger_group *joined_group(const struct stagger_rules *rules,
                                                struct annotation_source source)
{
    const char *name = label_value(source.annotations, STAGGER_GROUP_KEY);
    if (!name)
        return NULL;
    FOR_EACH (group, rules->groups)
        if (text_equal(group->name, name))
            return group;
    complain(source, STAGGER_GROUP_KEY, "is not a group in Berth's configuration");
    return NULL;
}

struct stagger_group stagger_group_of(const struct stagger_rules *rules, struct stagger_member member,
                                      text_vector *complaints, struct arena *arena)
{
    struct annotation_source ns = {member.ns_annotations, "namespace", complaints, arena};
    const struct stagger_group *joined =
        joined_group(rules, (struct annotation_source){member.annotations, "workload", complaints, arena});
    if (!joined)
        joined = joined_group(rules, ns);
    if (joined)
        return *joined;
    struct stagger_group own = {.timeouts = rules->timeouts};
    own.interval_ms = stagger_interval_of(ns.annotations, ns.holder, complaints, arena);
    own.max_concurrent = read_limit(ns);
    if (own.interval_ms || own.max_concurrent) {
        own.name = arena_printf(arena, STAGGER_NAMESPACE_PREFIX "%s", member.ns);
        return own;
    }
    FOR_EACH (group, rules->groups)
        if (text_listed(group->namespaces, member.ns))
            return *group;
    return (struct stagger_group){0};
}

struct slot stagger_slot_of(label_set annotations, text_vector *complaints, struct arena *arena)
{
    struct slot slot = {.length_ms = stagger_interval_of(annotations, "workload", complaints, arena)};
    const char *text = label_value(annotations, STAGGER_SLOT_KEY), *fault = NULL;
    if (!text)
        return (struct slot){0};
    if (!slot_parse(text, &slot))
        fault = "is not a slot such as 4/10, counted from 0";
    else if (slot.length_ms < SECOND_MS)
        fault = "needs " STAGGER_INTERVAL_KEY " of at least 1s on the workload, as the length of a slot";
    else if (!slot_is_valid(slot))
        fault = "makes a cycle of more than 100 years";
    if (!fault)
        return slot;
    complain((struct annotation_source){annotations, "workload", complaints, arena}, STAGGER_SLOT_KEY, fault);
    return (struct slot){0};
}
