/* PodTopologySpread (calPreFilterState): which pods and nodes a DoNotSchedule constraint counts. */
#include "policy/scheduling/filters/filters.h"

static bool narrowed(const struct spread_constraint *constraint, const struct pod_class *owner)
{
    FOR_EACH (key, constraint->match_label_keys)
        if (label_value(owner->labels, *key))
            return true;
    return false;
}

bool spread_counts(const struct spread_constraint *constraint, const struct pod_class *owner,
                   const struct pod_class *other)
{
    return selector_matches(&constraint->selector, other->labels) && text_equal(owner->ns, other->ns) &&
           label_keys_hold(constraint->match_label_keys, true, owner->labels, other->labels) &&
           (constraint->selector.requirements.count > 0 || narrowed(constraint, owner));
}

bool spread_includes(const struct spread_constraint *constraint, const struct pod_spec *spec,
                     const struct node *node)
{
    FOR_EACH (any, spec->spread)
        if (any != constraint && !label_value(node->metadata.labels, any->topology_key))
            return false;
    return (!constraint->honours_affinity || node_affinity_passes(spec, node)) &&
           (!constraint->honours_taints ||
            !untolerated_taint(&(struct filter_input){.spec = spec, .node = node}));
}
