#include "policy/scheduling/supply/requirements.h"
#include "policy/model/storage.h"

#include <inttypes.h>
#include <stdlib.h>

#define AUTO_MODE "eks.amazonaws.com"

static const char *canonical(const char *key)
{
    static const struct label ALIASES[] = {
        {"failure-domain.beta.kubernetes.io/zone", ZONE_LABEL},
        {"topology.ebs.csi.aws.com/zone", ZONE_LABEL},
        {"topology.disk.csi.azure.com/zone", ZONE_LABEL},
        {"failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"},
        {"beta.kubernetes.io/arch", "kubernetes.io/arch"},
        {"beta.kubernetes.io/os", "kubernetes.io/os"},
        {"beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL},
    };
    const char *standard = label_value((label_set){ALIASES, COUNT_OF(ALIASES)}, key);
    return standard ? standard : key;
}

static bool is_about(const struct requirement *requirement, const char *key)
{
    return text_equal(canonical(requirement->key), canonical(key));
}

static bool in_domain(const char *key, const char *domain)
{
    return text_starts_with(key, domain) && key[strlen(domain)] == '/';
}

/* Whether the pool's provider gives its nodes this label by itself. */
static bool provider_sets(const struct node_pool *pool, const char *key)
{
    static const char *const EVERYWHERE[] = {ZONE_LABEL,
                                             "topology.kubernetes.io/region",
                                             INSTANCE_TYPE_LABEL,
                                             "kubernetes.io/arch",
                                             "kubernetes.io/os",
                                             HOSTNAME_LABEL,
                                             "node.kubernetes.io/windows-build",
                                             "karpenter.sh/capacity-type",
                                             "karpenter.sh/registered",
                                             "karpenter.sh/initialized"};
    static const struct label SECOND_DOMAINS[] = {{"karpenter.k8s.aws", "topology.k8s.aws"},
                                                  {AUTO_MODE, "topology.k8s.aws"},
                                                  {"karpenter.azure.com", "kubernetes.azure.com"}};
    const char *second = label_value((label_set){SECOND_DOMAINS, COUNT_OF(SECOND_DOMAINS)}, pool->provider);
    return text_listed((text_list){EVERYWHERE, COUNT_OF(EVERYWHERE)}, canonical(key)) ||
           (pool->provider && in_domain(key, pool->provider)) || (second && in_domain(key, second));
}

/* Each provider's list of labels is compiled in and grows, so nothing in a provider's domain is ruled out. */
static bool may_appear(const struct node_source *source, const char *key)
{
    static const char *const PARTS[] = {"kubernetes.io/", "k8s.io/",        "karpenter.",
                                        "k8s.aws/",       "amazonaws.com/", "azure.com/",
                                        "google.com/",    "gke.io/",        ".csi."};
    for (size_t i = 0; i < COUNT_OF(PARTS) && !in_domain(key, "node-role.kubernetes.io"); i++)
        if (strstr(key, PARTS[i]))
            return true;
    FOR_EACH (member, source->members)
        if (label_value((*member)->node->metadata.labels, key))
            return true;
    return false;
}

bool requirements_allow(requirement_vector requirements, const char *key, const char *value)
{
    FOR_EACH (requirement, requirements)
        if (is_about(requirement, key) && !requirement_matches(requirement, value))
            return false;
    return true;
}

static const struct requirement *listing_of(requirement_vector requirements, const char *key)
{
    FOR_EACH (requirement, requirements)
        if (requirement->op == OP_IN && is_about(requirement, key))
            return requirement;
    return NULL;
}

bool listed_values(requirement_vector requirements, const char *key, text_vector *values, struct arena *arena)
{
    const struct requirement *listing = listing_of(requirements, key);
    for (size_t i = 0; listing && i < listing->values.count; i++)
        if (requirements_allow(requirements, key, listing->values.items[i]))
            APPEND(arena, *values, listing->values.items[i]);
    return listing;
}

/* False if nothing satisfies them. The value is NULL when the label may be absent. */
static bool choose_value(requirement_vector requirements, const char *key, const char **value,
                         struct arena *arena)
{
    *value = NULL;
    if (requirements_allow(requirements, key, NULL))
        return true;
    const struct requirement *listing = listing_of(requirements, key);
    /* Without a list, one of the numbers just above the lower bound will do, if any value does. */
    int64_t lowest = 0;
    size_t candidates = 1;
    FOR_EACH (requirement, requirements) {
        if (!is_about(requirement, key))
            continue;
        if (requirement->op == OP_GT && requirement->values.count == 1)
            lowest = max64(lowest, saturate(strtoll(requirement->values.items[0], NULL, 10)) + 1);
        candidates += requirement->op == OP_NOT_IN ? requirement->values.count : 0;
    }
    for (size_t i = 0; i < (listing ? listing->values.count : candidates); i++) {
        *value = listing ? listing->values.items[i] : arena_printf(arena, "%" PRId64, lowest + (int64_t)i);
        if (requirements_allow(requirements, key, *value))
            return true;
    }
    return false;
}

label_set labels_satisfying(requirement_vector requirements, struct arena *arena)
{
    VECTOR(struct label) labels = {0};
    FOR_EACH (requirement, requirements) {
        const char *value;
        if (!choose_value(requirements, requirement->key, &value, arena) || !value)
            continue;
        APPEND(arena, labels, {requirement->key, value});
        if (canonical(requirement->key) != requirement->key)
            APPEND(arena, labels, {canonical(requirement->key), value});
    }
    return (label_set){labels.items, labels.count};
}

static void narrow(const struct node_source *source, struct pool_match *match, struct requirement wanted,
                   struct arena *arena)
{
    if (match->conflict)
        return;
    bool known = provider_sets(source->pool, wanted.key);
    FOR_EACH (requirement, match->requirements)
        known = known || (is_about(requirement, wanted.key) && !requirement_matches(requirement, NULL));
    FOR_EACH (requirement, source->pool->requirements.requirements)
        known = known || is_about(requirement, wanted.key);
    APPEND(arena, match->requirements, wanted);
    bool needs_unknown = !known && !requirement_matches(&wanted, NULL);
    const char *value;
    match->unsure = match->unsure || needs_unknown;
    if ((needs_unknown && !may_appear(source, wanted.key)) ||
        !choose_value(match->requirements, wanted.key, &value, arena))
        match->conflict = wanted.key;
}

static struct pool_match branch_of(struct pool_match match, struct arena *arena)
{
    requirement_vector shared = match.requirements;
    match.requirements = (requirement_vector){0};
    FOR_EACH (requirement, shared)
        APPEND(arena, match.requirements, *requirement);
    return match;
}

struct pool_match match_narrowed(const struct node_source *source, struct pool_match match,
                                 struct requirement requirement, struct arena *arena)
{
    match = branch_of(match, arena);
    narrow(source, &match, requirement, arena);
    return match;
}

static struct pool_match with_term(const struct node_source *source, struct pool_match match,
                                   const struct node_term *term, struct arena *arena)
{
    match = branch_of(match, arena);
    FOR_EACH (requirement, term->labels.requirements)
        narrow(source, &match, *requirement, arena);
    return match;
}

static struct pool_match with_any_term(const struct node_source *source, struct pool_match match,
                                       node_terms terms, struct arena *arena)
{
    struct pool_match narrowed = match;
    FOR_EACH (term, terms) {
        narrowed = with_term(source, match, term, arena);
        if (!narrowed.conflict)
            break;
    }
    return narrowed;
}

static struct pool_match with_volumes(const struct node_source *source, struct pool_match match,
                                      const struct demand *demand, bool for_one_node, struct arena *arena)
{
    for (size_t i = 0; i < COUNT_OF(demand->topologies); i++)
        for (size_t at = 0; demand->topologies[i] && at < demand->topologies[i]->terms.count; at++) {
            struct pool_match narrowed =
                with_any_term(source, match, demand->topologies[i]->terms.items[at], arena);
            match = for_one_node || narrowed.conflict ? narrowed : match;
        }
    return match;
}

static struct pool_match pool_alone(const struct node_pool *pool, struct arena *arena)
{
    static const char *const AUTO = "auto";
    struct pool_match match = {0};
    APPEND(arena, match.requirements, {NODE_POOL_LABEL, OP_IN, {&pool->object.name, 1}});
    if (text_equal(pool->provider, AUTO_MODE))
        APPEND(arena, match.requirements, {AUTO_MODE "/compute-type", OP_IN, {&AUTO, 1}});
    FOR_EACH (label, pool->labels)
        APPEND(arena, match.requirements, {label->key, OP_IN, {&label->value, 1}});
    FOR_EACH (requirement, pool->requirements.requirements)
        APPEND(arena, match.requirements, *requirement);
    return match;
}

pool_matches pool_matches_of(const struct node_source *source, const struct demand *demand, bool for_one_node,
                             const char **conflict, struct arena *arena)
{
    node_terms terms = demand->spec->node_affinity;
    struct pool_match selected = pool_alone(source->pool, arena);
    FOR_EACH (label, demand->spec->node_selector)
        narrow(source, &selected, (struct requirement){label->key, OP_IN, {&label->value, 1}}, arena);
    pool_matches matches = {0};
    for (size_t i = 0; i == 0 || i < terms.count; i++) {
        struct pool_match match =
            terms.count ? with_term(source, selected, &terms.items[i], arena) : selected;
        match = with_volumes(source, match, demand, for_one_node, arena);
        if (match.conflict)
            *conflict = match.conflict;
        else
            APPEND(arena, matches, match);
    }
    return matches;
}

const char *size_key(requirement_vector requirements, enum core_resource resource)
{
    static const char *const NAMES[][2] = {[RESOURCE_CPU] = {"/instance-cpu", "/sku-cpu"},
                                           [RESOURCE_MEMORY] = {"/instance-memory", "/sku-memory"}};
    FOR_EACH (requirement, requirements) {
        const char *key = requirement->key, *name = strchr(key, '/');
        if ((text_starts_with(key, "karpenter.") || in_domain(key, AUTO_MODE) ||
             in_domain(key, "kubernetes.azure.com")) &&
            text_listed((text_list){NAMES[resource], 2}, name))
            return key;
    }
    return NULL;
}

/* AMOUNT_LIMIT for text that is no number. */
static int64_t whole_number(const char *text)
{
    char *end;
    int64_t number = saturate(strtoll(text, &end, 10));
    return end == text || *end ? AMOUNT_LIMIT : number;
}

int64_t largest_capacity(requirement_vector requirements, enum core_resource resource, struct arena *arena)
{
    const char *key = size_key(requirements, resource);
    text_vector values = {0};
    int64_t largest = key && listed_values(requirements, key, &values, arena) ? 0 : AMOUNT_LIMIT;
    FOR_EACH (value, values)
        largest = max64(largest, whole_number(*value));
    FOR_EACH (requirement, requirements)
        if (requirement->op == OP_LT && requirement->values.count == 1 && text_equal(requirement->key, key))
            largest = min64(largest, whole_number(requirement->values.items[0]) - 1);
    return saturating_multiply(max64(0, largest), resource == RESOURCE_CPU ? 1000 : 1 << 20);
}
