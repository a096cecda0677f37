#include "policy/suspension/rules.h"

const char *suspension_key(const struct suspension_rules *rules, const char *key, struct arena *arena)
{
    return arena_printf(arena, "%s%s", rules->prefix, key);
}

const char *suspension_value(const struct suspension_rules *rules, label_set annotations, const char *key)
{
    FOR_EACH (annotation, annotations)
        if (text_starts_with(annotation->key, rules->prefix) &&
            text_equal(annotation->key + strlen(rules->prefix), key))
            return annotation->value;
    return NULL;
}

/* Berth's own note counts, so that a namespace whose other annotations are removed still wakes. */
bool suspension_is_asked_for(const struct suspension_rules *rules, label_set annotations)
{
    static const char *const KEYS[] = {DESIRED_STATE_KEY, DAILY_KEY,      DEADLINE_KEY,
                                       AWAKE_KEY,         CONTROLLER_KEY, OBSERVED_KEY};
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (suspension_value(rules, annotations, KEYS[i]))
            return true;
    return false;
}

bool suspension_takes_over(const struct suspension_rules *rules)
{
    return text_equal(rules->prefix, TAKEOVER_PREFIX);
}

enum suspension_exclusion suspension_exclusion(const struct suspension_rules *rules,
                                               const struct namespace_object *ns, const char *own_namespace)
{
    /* Kubernetes reserves the whole prefix. */
    if (text_starts_with(ns->object.name, "kube-") || text_equal(ns->object.name, own_namespace))
        return EXCLUSION_SYSTEM;
    const char *controller = suspension_value(rules, ns->metadata.annotations, CONTROLLER_KEY);
    bool ours = controller ? text_equal(controller, rules->controller_name) : !rules->require_controller_name;
    return ours ? EXCLUSION_NONE : EXCLUSION_OTHER_CONTROLLER;
}

const char *suspension_exclusion_text(const struct suspension_rules *rules, const struct namespace_object *ns,
                                      enum suspension_exclusion exclusion, struct arena *arena)
{
    if (exclusion != EXCLUSION_OTHER_CONTROLLER)
        return exclusion == EXCLUSION_SYSTEM ? "system namespaces and Berth's own are never suspended" : NULL;
    const char *controller = suspension_value(rules, ns->metadata.annotations, CONTROLLER_KEY);
    if (!controller)
        return arena_printf(
            arena,
            "suspension.requireControllerName is on, so it needs the annotation %s" CONTROLLER_KEY "=%s",
            rules->prefix, rules->controller_name);
    return arena_printf(arena, "%s" CONTROLLER_KEY " is \"%.64s\", and Berth answers to \"%s\"",
                        rules->prefix, controller, rules->controller_name);
}

bool namespace_is_suspended(const struct suspension_rules *rules, const struct namespace_object *ns,
                            const char *own_namespace)
{
    return ns &&
           text_equal(suspension_value(rules, ns->metadata.annotations, DESIRED_STATE_KEY),
                      STATE_SUSPENDED) &&
           suspension_exclusion(rules, ns, own_namespace) == EXCLUSION_NONE;
}
