#include "policy/scheduling/storage/volume_supply.h"

#include <stdlib.h>

#include "policy/scheduling/filters/filters.h"

struct reach {
    node_terms terms;
    const char *key; /* under which it is indexed, or NULL */
    int64_t volumes;
    struct reach *next;
};

static bool names_one_value(const struct requirement *requirement)
{
    return requirement->op == OP_IN && requirement->values.count == 1;
}

/* A label that every matching node has: the host's name if there is a choice. May be NULL. */
static const struct requirement *indexed_requirement(node_terms terms)
{
    const struct requirement *found = NULL;
    if (terms.count == 1)
        FOR_EACH (requirement, terms.items[0].labels.requirements)
            if (names_one_value(requirement) && (!found || text_equal(requirement->key, HOSTNAME_LABEL)))
                found = requirement;
    return found;
}

static void add_reach(struct storage_view *view, struct volumes_by_reach *index, node_terms terms,
                      int64_t volumes)
{
    const struct requirement *label = indexed_requirement(terms);
    struct reach *first = label ? table_get(&index->by_value, label->values.items[0]) : index->others;
    for (struct reach *known = first; known && *view->work > 0; known = known->next, --*view->work)
        if (known->terms.items == terms.items) {
            known->volumes = saturating_add(known->volumes, volumes);
            return;
        }
    struct reach *reach = NEW(view->arena, struct reach);
    *reach = (struct reach){terms, label ? label->key : NULL, volumes, first};
    *view->work -= 4;
    if (!label) {
        index->others = reach;
        return;
    }
    if (!text_listed(text_list_of(index->keys), label->key))
        APPEND(view->arena, index->keys, label->key);
    index->by_value.arena = view->arena;
    table_put(&index->by_value, label->values.items[0], reach);
}

static int64_t volumes_reaching(const struct reach *reach, const char *key, const struct node *node)
{
    int64_t volumes = 0;
    for (; reach; reach = reach->next)
        if (text_equal(reach->key, key) &&
            node_terms_match(reach->terms, node->object.name, node->metadata.labels))
            volumes = saturating_add(volumes, reach->volumes);
    return volumes;
}

static void count_on_node(struct volumes_on_node *count, const struct volumes_by_reach *index,
                          const struct node *node)
{
    count->usable = saturating_add(count->usable, volumes_reaching(index->others, NULL, node));
    FOR_EACH (key, index->keys) {
        const char *value = label_value(node->metadata.labels, *key);
        int64_t volumes = value ? volumes_reaching(table_get(&index->by_value, value), *key, node) : 0;
        count->usable = saturating_add(count->usable, volumes);
        /* Drivers for local disks label each node with its name, under a key of their own. */
        if (text_equal(*key, HOSTNAME_LABEL) || text_equal(value, node->object.name))
            count->local = saturating_add(count->local, volumes);
    }
}

struct volumes_on_node supply_on_node(const struct volume_supply *supply, const struct node *node,
                                      bool with_capacity)
{
    struct volumes_on_node count = {0};
    if (supply->provisions &&
        node_terms_match(supply->class->allowed_topologies, node->object.name, node->metadata.labels)) {
        if (!supply->checks_capacity || !with_capacity)
            return (struct volumes_on_node){AMOUNT_LIMIT, AMOUNT_LIMIT};
        count_on_node(&count, &supply->capacity, node);
    }
    count_on_node(&count, &supply->existing, node);
    return count;
}

/* The scheduler tests each claim alone. The provisioner then fails once the capacity is used up. */
static int64_t volumes_within(const struct storage_capacity *capacity, int64_t bytes)
{
    if ((capacity->largest_volume >= 0 ? capacity->largest_volume : capacity->bytes) < bytes)
        return 0;
    return capacity->bytes < 0 || bytes <= 0 ? AMOUNT_LIMIT : max64(1, capacity->bytes / bytes);
}

static void note_unknown_value(struct volume_supply *supply, const struct object *object, const char *value)
{
    if (value) {
        supply->unknown_value = value;
        supply->unknown_in = object;
    }
}

static void add_capacity(struct storage_view *view, struct volume_supply *supply,
                         const struct storage_capacity *capacity)
{
    *view->work -= 2;
    if (!text_equal(capacity->storage_class, supply->class_name) || !capacity->nodes.present)
        return;
    note_unknown_value(supply, &capacity->object, capacity->unknown_value);
    struct node_term *term = NEW(view->arena, struct node_term);
    term->labels = capacity->nodes;
    add_reach(view, &supply->capacity, (node_terms){term, capacity->nodes.requirements.count > 0},
              volumes_within(capacity, supply->request.bytes));
}

static void find_capacity(struct storage_view *view, struct volume_supply *supply)
{
    const struct evidence *evidence = view->evidence;
    const struct csi_driver *driver = evidence_find(evidence, KIND_CSI_DRIVER, "", supply->class->driver);
    supply->checks_capacity = driver && driver->reports_capacity && !supply->class->in_tree &&
                              (evidence_has_read(evidence, KIND_STORAGE_CAPACITY, "") ||
                               evidence->cluster->counts[KIND_STORAGE_CAPACITY] > 0);
    if (!supply->checks_capacity)
        return;
    FOR_EACH_ENTRY (in_ns, &evidence->cluster->namespaces)
        FOR_EACH_ENTRY (entry,
                        &((const struct namespace_index *)in_ns->value)->objects[KIND_STORAGE_CAPACITY])
            add_capacity(view, supply, entry->value);
}

static int by_size(const void *a, const void *b)
{
    const struct volume *left = *(const struct volume *const *)a, *right = *(const struct volume *const *)b;
    return left->bytes != right->bytes ? (left->bytes < right->bytes ? -1 : 1)
                                       : strcmp(left->object.name, right->object.name);
}

static void find_volumes(struct storage_view *view, struct volume_supply *supply)
{
    const volume_vector *unclaimed = unclaimed_volumes(view);
    const struct claim_request *request = &supply->request;
    *view->work -= (int64_t)unclaimed->count;
    FOR_EACH (volume, *unclaimed) {
        if ((*volume)->unknown_value &&
            text_equal((*volume)->storage_class ? (*volume)->storage_class : "", supply->class_name))
            note_unknown_value(supply, &(*volume)->object, (*volume)->unknown_value);
        if (volume_satisfies(*volume, request, supply->class_name) &&
            (!request->selector || selector_matches(request->selector, (*volume)->labels))) {
            APPEND(view->arena, supply->volumes, *volume);
            add_reach(view, &supply->existing, (*volume)->node_affinity, 1);
        }
    }
    if (supply->volumes.count > 1)
        qsort(supply->volumes.items, supply->volumes.count, sizeof *supply->volumes.items, by_size);
}

static bool asks_the_same(const struct volume_supply *supply, const struct pod_claim *claim)
{
    const struct claim_request *a = &supply->request, *b = claim->request;
    return text_equal(supply->class_name, claim->class_name) &&
           text_equal(a->attributes_class, b->attributes_class) && a->selector == b->selector &&
           a->bytes == b->bytes && a->block == b->block &&
           memcmp(&a->access, &b->access, sizeof a->access) == 0;
}

const struct volume_supply *volume_supply_for(struct storage_view *view, const struct pod_claim *claim)
{
    *view->work -= (int64_t)view->supplies.count / 2;
    FOR_EACH (known, view->supplies)
        if (asks_the_same(*known, claim))
            return *known;
    struct volume_supply *supply = NEW(view->arena, struct volume_supply);
    const struct storage_class *class = claim->class;
    *supply = (struct volume_supply){*claim->request, claim->class_name, class,
                                     .delayed = class && class->waits_for_consumer,
                                     .provisions = class && class->driver};
    find_volumes(view, supply);
    if (supply->delayed && supply->provisions)
        find_capacity(view, supply);
    APPEND(view->arena, view->supplies, supply);
    return supply;
}
