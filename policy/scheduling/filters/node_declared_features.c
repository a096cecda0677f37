/* NodeDeclaredFeatures, on by default from 1.36: the node must list each feature that the pod uses. */
#include "policy/scheduling/filters/filters.h"

bool node_declared_features_filter(const struct filter_input *input)
{
    return !(input->spec->needed_features & ~input->node->declared_features) ||
           (input->assumptions && assuming(input->assumptions, ASSUME_FEATURES_IGNORED));
}
