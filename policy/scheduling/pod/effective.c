/*
 * What pods get and templates do not: SetDefaults_Pod, then the admission plugins LimitRanger, Priority,
 * RuntimeClass and DefaultTolerationSeconds.
 */
#include "policy/scheduling/pod/effective.h"

#include "policy/cluster/evidence.h"

void effective_pod_reject(struct effective_pod *effective, enum cause cause, const char *format, ...)
{
    if (effective->rejection.message)
        return;
    va_list arguments;
    va_start(arguments, format);
    effective->rejection.message = arena_vprintf(effective->arena, format, arguments);
    va_end(arguments);
    effective->rejection.cause = cause;
}

void effective_pod_tolerate(struct effective_pod *effective, struct toleration toleration)
{
    toleration_list *list = &effective->spec.tolerations;
    struct toleration *items = NEW_ARRAY(effective->arena, struct toleration, list->count + 1);
    for (size_t i = 0; i < list->count; i++)
        items[i] = list->items[i];
    items[list->count] = toleration;
    *list = (toleration_list){items, list->count + 1};
}

bool effective_pod_select(struct effective_pod *effective, struct label label)
{
    label_set *selector = &effective->spec.node_selector;
    const char *value = label_value(*selector, label.key);
    if (value)
        return text_equal(value, label.value);
    struct label *items = NEW_ARRAY(effective->arena, struct label, selector->count + 1);
    for (size_t i = 0; i < selector->count; i++)
        items[i] = selector->items[i];
    items[selector->count] = label;
    *selector = (label_set){items, selector->count + 1};
    return true;
}

static void default_requests(struct effective_pod *effective)
{
    struct pod_spec *spec = &effective->spec;
    for (size_t i = 0; i < spec->containers.count; i++) {
        struct container *container = &effective->containers[i];
        container->requests = resources_defaulted(effective->arena, container->requests, container->limits);
    }
    FOR_EACH (limit, spec->pod_limits) {
        if (resource_find(spec->pod_requests, limit->name))
            continue;
        quantity containers = containers_request(spec, limit->name);
        spec->pod_requests = resources_with(effective->arena, spec->pod_requests, limit->name,
                                            containers ? containers : limit->value);
    }
}

static const struct priority_class *default_priority_class(const struct effective_pod *effective)
{
    const struct priority_class *lowest = NULL;
    object_list classes = evidence_objects(effective->evidence, KIND_PRIORITY_CLASS, "", effective->arena);
    FOR_EACH (object, classes) {
        const struct priority_class *class = (const struct priority_class *)*object;
        if (class->global_default && (!lowest || class->value < lowest->value))
            lowest = class;
    }
    return lowest;
}

static void apply_priority_class(struct effective_pod *effective)
{
    struct pod_spec *spec = &effective->spec;
    const struct priority_class *class =
        spec->priority_class
            ? evidence_find(effective->evidence, KIND_PRIORITY_CLASS, "", spec->priority_class)
            : default_priority_class(effective);
    if (!class)
        return;
    spec->priority_class = class->object.name;
    spec->priority = class->value;
    spec->never_preempts = spec->never_preempts || class->never_preempts;
}

static void apply_runtime_class(struct effective_pod *effective)
{
    const char *name = effective->spec.runtime_class;
    const struct runtime_class *class =
        name ? evidence_find(effective->evidence, KIND_RUNTIME_CLASS, "", name) : NULL;
    if (!class)
        return;
    effective->spec.overhead = class->overhead;
    FOR_EACH (toleration, class->tolerations)
        effective_pod_tolerate(effective, *toleration);
    FOR_EACH (label, class->node_selector)
        if (!effective_pod_select(effective, *label))
            effective_pod_reject(
                effective, CAUSE_RUNTIME_CLASS,
                "RuntimeClass %s selects nodes with %s=%s, and the pod's nodeSelector differs", name,
                label->key, label->value);
}

static struct effective_pod *admit(const struct effective_pod *blank, const struct revision_history *history)
{
    struct arena *arena = blank->arena;
    const struct pod_spec *written = &blank->spec;
    struct effective_pod *effective = NEW(arena, struct effective_pod);
    *effective = *blank;
    bool learns = history && history->sample;
    size_t injected = learns ? history->sample->pod_class->spec->containers.count : 0;
    effective->containers = NEW_ARRAY(arena, struct container, written->containers.count + injected);
    for (size_t i = 0; i < written->containers.count; i++)
        effective->containers[i] = written->containers.items[i];
    effective->spec.containers.items = effective->containers;

    default_requests(effective);
    if (learns)
        effective_pod_learn_mutations(effective, history);
    object_list limit_ranges = evidence_objects(effective->evidence, KIND_LIMIT_RANGE, effective->ns, arena);
    effective_pod_default_limits(effective, limit_ranges);
    apply_priority_class(effective);
    apply_runtime_class(effective);
    effective_pod_tolerate(
        effective, (struct toleration){"node.kubernetes.io/not-ready", NULL, EFFECT_NO_EXECUTE, true});
    effective_pod_tolerate(
        effective, (struct toleration){"node.kubernetes.io/unreachable", NULL, EFFECT_NO_EXECUTE, true});
    effective_pod_check_limits(effective, limit_ranges);

    resource_list requests = pod_spec_requests(arena, &effective->spec);
    effective->spec.request = usage_from(requests, NEW_ARRAY(arena, struct extended_units, requests.count));
    return effective;
}

struct effective_pod *effective_pod_of(const struct evidence *evidence, const char *ns,
                                       const struct pod_spec *written, const struct revision_history *history,
                                       struct assumptions *assumptions, struct arena *arena)
{
    struct effective_pod blank = {
        .spec = *written, .ns = ns, .evidence = evidence, .assumptions = assumptions, .arena = arena};
    struct effective_pod *high = admit(&blank, history);
    if (!high->defaults_differ)
        return high;
    blank.low_defaults = true;
    struct effective_pod *low = admit(&blank, history);
    /* The lower defaults are the optimistic choice, unless only they get the pod refused. */
    bool low_is_better = !low->rejection.message || high->rejection.message;
    return low_is_better == assuming(assumptions, ASSUME_LOW_DEFAULTS) ? low : high;
}
