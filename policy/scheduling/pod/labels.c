#include "policy/scheduling/pod/labels.h"

#include <inttypes.h>

label_set pod_labels(const struct workload *workload, label_set written, const char *hash,
                     struct arena *arena)
{
    const struct kind_info *traits = traits_of(workload);
    struct label *labels =
        NEW_ARRAY(arena, struct label,
                  written.count + 1 + COUNT_OF(traits->name_labels) + COUNT_OF(traits->uid_labels));
    size_t count = 0;
    /* A new hash or UID is unknown. No real one has a space, so this matches no existing pod's. */
    const char *unknown = hash ? NULL : arena_printf(arena, "new %s", workload->object.name);
    /* Of two labels with one key, the first counts. */
    if (traits->revision_label)
        labels[count++] = (struct label){traits->revision_label, hash ? hash : unknown};
    FOR_EACH (label, written)
        labels[count++] = *label;
    for (size_t i = 0;
         i < COUNT_OF(traits->name_labels) && traits->name_labels[i] && !workload->manual_selector; i++) {
        labels[count++] = (struct label){traits->name_labels[i], workload->object.name};
        labels[count++] = (struct label){traits->uid_labels[i], unknown};
    }
    return (label_set){labels, count};
}

label_set ordinal_labels(const struct workload *set, label_set shared, int64_t ordinal, struct arena *arena)
{
    struct label *labels = NEW_ARRAY(arena, struct label, shared.count + 2);
    size_t count = 0;
    labels[count++] =
        (struct label){POD_NAME_LABEL, arena_printf(arena, "%s-%" PRId64, set->object.name, ordinal)};
    labels[count++] = (struct label){POD_INDEX_LABEL, arena_printf(arena, "%" PRId64, ordinal)};
    FOR_EACH (label, shared)
        labels[count++] = *label;
    return (label_set){labels, count};
}

text_list labels_of_each_pod(const struct workload *workload)
{
    static const char *const OF_ORDINAL[] = {POD_NAME_LABEL, POD_INDEX_LABEL}, *const OF_INDEX[] = {
                                                                                   JOB_INDEX_LABEL};
    if (traits_of(workload)->has_ordinals)
        return (text_list){OF_ORDINAL, COUNT_OF(OF_ORDINAL)};
    return (text_list){OF_INDEX, workload->indexed};
}

struct rejection label_rejection(const struct workload *workload, const struct pod_template *written,
                                 label_set labels, const char *hash, struct arena *arena)
{
    /* The API server adds each key that the pod has to the selector, and then finds it there twice. */
    FOR_EACH (key, written->repeated_label_keys)
        if (label_value(labels, *key) || text_listed(labels_of_each_pod(workload), *key))
            return (struct rejection){
                CAUSE_INVALID_POD,
                arena_printf(arena, "%s is in both matchLabelKeys and labelSelector (remove it from one)",
                             *key)};
    size_t shortest = hash ? strlen(hash) : strlen(workload->object.name) + strlen("-0");
    if (traits_of(workload)->has_ordinals && shortest > LONGEST_LABEL_VALUE)
        return (struct rejection){
            CAUSE_INVALID_POD,
            arena_printf(
                arena,
                "its name makes their label %s longer than %d characters (a name of up to %d always fits)",
                traits_of(workload)->revision_label, LONGEST_LABEL_VALUE,
                LONGEST_LABEL_VALUE - LONGEST_HASH - 1)};
    return (struct rejection){0};
}

static bool rule_reads(const struct selector *selector, text_list label_keys, const char *key)
{
    FOR_EACH (requirement, selector->requirements)
        if (text_equal(requirement->key, key))
            return true;
    return text_listed(label_keys, key);
}

static bool terms_read(affinity_terms terms, const char *key)
{
    FOR_EACH (term, terms)
        if (rule_reads(&term->selector, term->match_label_keys, key) ||
            text_listed(term->mismatch_label_keys, key))
            return true;
    return false;
}

const char *label_read_by(const struct pod_spec *spec, text_list keys)
{
    FOR_EACH (key, keys) {
        if (terms_read(spec->affinity, *key) || terms_read(spec->anti_affinity, *key))
            return *key;
        FOR_EACH (spread, spec->spread)
            if (rule_reads(&spread->selector, spread->match_label_keys, *key))
                return *key;
    }
    return NULL;
}

static const char *label_repelling(const group_vector *groups, text_list keys)
{
    FOR_EACH (key, keys)
        FOR_EACH (group, *groups)
            if (terms_read((*group)->pod_class->spec->anti_affinity, *key))
                return *key;
    return NULL;
}

const char *label_read_by_others(const struct cluster *cluster, const char *ns, text_list keys)
{
    const char *key = label_repelling(&cluster_namespace(cluster, ns)->repelling, keys);
    return key ? key : label_repelling(&cluster->repelling, keys);
}
