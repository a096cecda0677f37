/*
 * NodeAffinity (RequiredNodeAffinity.Match) and NodeName: the node selector, the required terms, and a
 * preset node.
 */
#include "policy/scheduling/filters/filters.h"

bool node_affinity_passes(const struct pod_spec *spec, const struct node *node)
{
    label_set labels = node->metadata.labels;
    return (!spec->node_name || text_equal(spec->node_name, node->object.name)) &&
           labels_include(labels, spec->node_selector) &&
           node_terms_match(spec->node_affinity, node->object.name, labels);
}

bool node_affinity_filter(const struct filter_input *input)
{
    return node_affinity_passes(input->spec, input->node);
}

static bool selector_names_hosts(const struct selector *selector, const char *key)
{
    FOR_EACH (requirement, selector->requirements)
        if (requirement->op == OP_IN && text_equal(requirement->key, key))
            return true;
    return false;
}

bool terms_name_hosts(node_terms terms)
{
    FOR_EACH (term, terms)
        if (!selector_names_hosts(&term->labels, HOSTNAME_LABEL) &&
            !selector_names_hosts(&term->fields, "metadata.name"))
            return false;
    return terms.count > 0;
}
