/* VolumeBinding (checkBoundClaims, checkVolumeProvisions) and VolumeZone.Filter: a bound claim keeps its
 * volume's topology, an unbound one its class's. */
#include "policy/base/hash.h"
#include "policy/cluster/evidence.h"
#include "policy/scheduling/filters/filters.h"

static uint64_t selector_digest(uint64_t digest, const struct selector *selector)
{
    FOR_EACH (requirement, selector->requirements) {
        digest = hash_mix(hash_text(digest, requirement->key), requirement->op);
        FOR_EACH (value, requirement->values)
            digest = hash_text(digest, *value);
    }
    return hash_mix(digest, selector->requirements.count);
}

static void topology_add(struct volume_topology *topology, node_terms terms, struct arena *arena)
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

static void add_zone_labels(struct volume_topology *topology, label_set labels, struct arena *arena)
{
    static const struct label KEYS[] = {
        {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"},
        {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"},
    };
    for (size_t i = 0; i < COUNT_OF(KEYS); i++) {
        const char *key = KEYS[i].key, *value = label_value(labels, key);
        value = value ? value : label_value(labels, KEYS[i].value);
        if (!value)
            continue;
        struct node_term *terms = NEW_ARRAY(arena, struct node_term, 2);
        terms[0].labels = requiring((struct requirement){key, OP_IN, zones_in(value, arena)}, arena);
        terms[1].labels = requiring((struct requirement){key, OP_DOES_NOT_EXIST, {0}}, arena);
        topology_add(topology, (node_terms){terms, 2}, arena);
    }
}

const struct storage_class *storage_class_for(const struct evidence *evidence, const char *name,
                                              struct arena *arena)
{
    if (name)
        return evidence_find(evidence, KIND_STORAGE_CLASS, "", name);
    object_list classes = evidence_objects(evidence, KIND_STORAGE_CLASS, "", arena);
    FOR_EACH (object, classes)
        if (((const struct storage_class *)*object)->is_default)
            return (const struct storage_class *)*object;
    return NULL;
}

void topology_add_class(struct volume_topology *topology, const struct storage_class *class,
                        struct arena *arena)
{
    if (class && class->provisions)
        topology_add(topology, class->allowed_topologies, arena);
}

void topology_add_claim(struct volume_topology *topology, const struct evidence *evidence,
                        const struct claim *claim, struct arena *arena)
{
    if (!claim->volume_name) {
        topology_add_class(topology, storage_class_for(evidence, claim->storage_class, arena), arena);
        return;
    }
    const struct volume *volume = evidence_find(evidence, KIND_VOLUME, "", claim->volume_name);
    if (volume) {
        topology_add(topology, volume->node_affinity, arena);
        add_zone_labels(topology, volume->labels, arena);
    }
}

void topology_add_node(struct volume_topology *topology, const char *node_name, struct arena *arena)
{
    const char **name = NEW(arena, const char *);
    *name = node_name;
    struct node_term *term = NEW(arena, struct node_term);
    term->fields = requiring((struct requirement){"metadata.name", OP_IN, {name, 1}}, arena);
    topology_add(topology, (node_terms){term, 1}, arena);
}

bool topology_allows(const struct volume_topology *topology, const struct node *node)
{
    FOR_EACH (terms, topology->terms)
        if (!node_terms_match(*terms, node->object.name, node->metadata.labels))
            return false;
    return true;
}

bool claim_attaches_once(const struct evidence *evidence, const struct claim *claim)
{
    const struct volume *volume =
        claim->volume_name ? evidence_find(evidence, KIND_VOLUME, "", claim->volume_name) : NULL;
    if (!volume || !volume->attaches || volume->access.many || claim->access.once_pod)
        return false;
    const struct csi_driver *driver =
        volume->csi_driver ? evidence_find(evidence, KIND_CSI_DRIVER, "", volume->csi_driver) : NULL;
    return !driver || driver->attach_required;
}
