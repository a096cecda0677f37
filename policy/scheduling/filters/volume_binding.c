/*
 * VolumeBinding (FindPodVolumes) and VolumeZone.Filter: a bound claim keeps its volume's topology, and
 * an unbound one needs a node where it can get a volume.
 */
#include "policy/base/hash.h"
#include "policy/cluster/evidence.h"
#include "policy/scheduling/filters/filters.h"
#include "policy/scheduling/storage/volume_supply.h"

static uint64_t selector_digest(uint64_t digest, const struct selector *selector)
{
    FOR_EACH (requirement, selector->requirements) {
        digest = hash_mix(hash_text(digest, requirement->key), requirement->op);
        FOR_EACH (value, requirement->values)
            digest = hash_text(digest, *value);
    }
    return hash_mix(digest, selector->requirements.count);
}

void topology_add_terms(struct volume_topology *topology, node_terms terms, struct arena *arena)
{
    if (terms.count == 0)
        return;
    APPEND(arena, topology->terms, terms);
    FOR_EACH (term, terms)
        topology->digest = selector_digest(selector_digest(topology->digest, &term->labels), &term->fields);
    topology->digest = hash_mix(topology->digest, terms.count);
    topology->to_host = topology->to_host || terms_name_hosts(terms);
}

static struct selector requiring(struct requirement requirement, struct arena *arena)
{
    struct requirement *kept = NEW(arena, struct requirement);
    *kept = requirement;
    return (struct selector){{kept, 1}, true};
}

/* A volume in several zones lists them as `a__b`. */
static text_list zones_in(const char *value, struct arena *arena)
{
    text_vector zones = {0};
    for (const char *end; (end = strstr(value, "__")); value = end + 2)
        APPEND(arena, zones, arena_text(arena, value, (size_t)(end - value)));
    APPEND(arena, zones, value);
    return text_list_of(zones);
}

static node_terms one_term(struct node_term term, struct arena *arena)
{
    struct node_term *kept = NEW(arena, struct node_term);
    *kept = term;
    return (node_terms){kept, 1};
}

static struct selector requiring_value(const char *key, const char *value, struct arena *arena)
{
    text_vector values = {0};
    APPEND(arena, values, value);
    return requiring((struct requirement){key, OP_IN, text_list_of(values)}, arena);
}

node_terms terms_for_label(const char *key, const char *value, struct arena *arena)
{
    return one_term((struct node_term){.labels = requiring_value(key, value, arena)}, arena);
}

void topology_add_node(struct volume_topology *topology, const char *node_name, struct arena *arena)
{
    struct node_term term = {.fields = requiring_value("metadata.name", node_name, arena)};
    topology_add_terms(topology, one_term(term, arena), arena);
}

/* Only a node with none of the four labels is excused. One that lacks a beta label may have its successor. */
static void add_zone_labels(struct volume_topology *topology, label_set labels, struct arena *arena)
{
    static const struct requirement UNLABELLED[] = {{ZONE_LABEL, OP_DOES_NOT_EXIST, {0}},
                                                    {REGION_LABEL, OP_DOES_NOT_EXIST, {0}},
                                                    {BETA_ZONE_LABEL, OP_DOES_NOT_EXIST, {0}},
                                                    {BETA_REGION_LABEL, OP_DOES_NOT_EXIST, {0}}};
    enum { FIRST_BETA = 2 };
    for (size_t i = 0; i < COUNT_OF(UNLABELLED); i++) {
        const char *value = label_value(labels, UNLABELLED[i].key);
        if (!value || !*value)
            continue;
        struct requirement *wanted = NEW_ARRAY(arena, struct requirement, 3);
        wanted[0] = (struct requirement){UNLABELLED[i].key, OP_IN, zones_in(value, arena)};
        wanted[1] = (struct requirement){UNLABELLED[i % FIRST_BETA].key, OP_IN, wanted[0].values};
        wanted[2] = UNLABELLED[i];
        struct node_term *terms = NEW_ARRAY(arena, struct node_term, 3);
        terms[0].labels = (struct selector){{wanted, 1}, true};
        terms[1].labels = (struct selector){{UNLABELLED, COUNT_OF(UNLABELLED)}, true};
        terms[2].labels = (struct selector){{wanted + 1, 2}, true};
        topology_add_terms(topology, (node_terms){terms, i < FIRST_BETA ? 2 : 3}, arena);
    }
}

/* As translateTopologyFromInTreeToCSI. */
static struct node_term translated_term(struct node_term term, const char *zone_key, struct arena *arena)
{
    VECTOR(struct requirement) requirements = {0};
    FOR_EACH (written, term.labels.requirements) {
        struct requirement requirement = *written;
        if (text_equal(written->key, ZONE_LABEL) || text_equal(written->key, BETA_ZONE_LABEL))
            requirement.key = zone_key;
        else if (text_equal(written->key, BETA_REGION_LABEL))
            requirement.key = REGION_LABEL;
        APPEND(arena, requirements, requirement);
    }
    BORROW(term.labels.requirements, requirements);
    return term;
}

static void add_volume(struct volume_topology *topology, struct storage_view *view,
                       const struct volume *volume)
{
    const struct in_tree_plugin *plugin = volume->in_tree ? plugin_replaced_by(volume->disk.driver) : NULL;
    node_terms terms = volume->node_affinity;
    if (plugin && plugin->zone_key && terms.count > 0) {
        struct node_term *either = NEW_ARRAY(view->arena, struct node_term, 2 * terms.count);
        for (size_t i = 0; i < terms.count; i++) {
            either[i] = translated_term(terms.items[i], plugin->zone_key, view->arena);
            either[terms.count + i] = terms.items[i];
        }
        APPEND(view->arena, topology->migrated, {view->evidence, volume, {either, terms.count}});
        terms = (node_terms){either, 2 * terms.count};
    }
    topology_add_terms(topology, terms, view->arena);
    add_zone_labels(topology, volume->labels, view->arena);
}

static void add_supply(struct volume_topology *topology, const struct volume_supply *supply,
                       bool with_capacity, struct arena *arena)
{
    if (supply->provisions && supply->volumes.count == 0)
        topology_add_terms(topology, supply->class->allowed_topologies, arena);
    if (supply->provisions && !with_capacity &&
        (supply->volumes.count == 0 || supply->class->allowed_topologies.count == 0))
        return;
    APPEND(arena, topology->unbound, {supply, with_capacity});
    topology->digest = hash_mix(topology->digest, (uintptr_t)supply + with_capacity);
    topology->to_host = topology->to_host || !supply->provisions;
}

void topology_add_claim(struct volume_topology *topology, struct storage_view *view,
                        const struct pod_claim *claim, struct assumptions *assumptions)
{
    if (claim->volume)
        add_volume(topology, view, claim->volume);
    if (!claim_needs_volume(claim) || !claim->class || view->evidence->unreadable & KIND_BIT(KIND_VOLUME))
        return;
    const struct volume_supply *supply = volume_supply_for(view, claim);
    if (!supply->delayed) {
        /* The scheduler sees only the volume, which a driver need not confine to the class's topologies. */
        if (supply->provisions && supply->class->allowed_topologies.count > 0 &&
            !assuming(assumptions, ASSUME_VOLUMES_SUFFICE))
            add_supply(topology, supply, false, view->arena);
        return;
    }
    const char *selected = claim->claim ? claim->claim->selected_node : NULL;
    bool as_it_is = (selected || supply->checks_capacity || !supply->provisions) &&
                    !assuming(assumptions, ASSUME_VOLUMES_APPEAR);
    if (as_it_is && selected)
        topology_add_node(topology, selected, view->arena);
    if (as_it_is || supply->provisions)
        add_supply(topology, supply, as_it_is && supply->checks_capacity, view->arena);
}

/* Without a CSINode to tell, either reading will do. */
static bool migrated_affinity_allows(const struct migrated_affinity *affinity, const struct node *node)
{
    const struct csi_node *csi_node =
        cluster_find(affinity->evidence->cluster, KIND_CSI_NODE, "", node->object.name);
    const struct volume *volume = affinity->volume;
    return !csi_node ||
           node_terms_match(csi_node_migrated(csi_node, volume->disk.driver) ? affinity->translated
                                                                             : volume->node_affinity,
                            node->object.name, node->metadata.labels);
}

bool topology_allows(const struct volume_topology *topology, const struct node *node)
{
    FOR_EACH (terms, topology->terms)
        if (!node_terms_match(*terms, node->object.name, node->metadata.labels))
            return false;
    FOR_EACH (claim, topology->unbound)
        if (supply_on_node(claim->supply, node, claim->with_capacity).usable == 0)
            return false;
    FOR_EACH (affinity, topology->migrated)
        if (!migrated_affinity_allows(affinity, node))
            return false;
    return true;
}

bool claim_attaches_once(const struct evidence *evidence, const struct claim *claim)
{
    const struct volume *volume =
        claim->volume_name ? evidence_find(evidence, KIND_VOLUME, "", claim->volume_name) : NULL;
    if (!volume || !volume->attaches || allows_many_nodes(volume->access) || claim->request.access.once_pod)
        return false;
    const struct csi_driver *driver =
        volume->disk.driver ? evidence_find(evidence, KIND_CSI_DRIVER, "", volume->disk.driver) : NULL;
    return !driver || driver->attach_required;
}
