#include "server/admission/arrival.h"

#include <stdlib.h>

#include "policy/base/hash.h"
#include "policy/outcome/tracked_rollout.h"

typedef VECTOR(uint64_t) digest_vector;

/* A patch finds a list's items by name, so their position does not count. The parser bounds the depth. */
static void add_fields(digest_vector *fields, const struct json *value, uint64_t path, struct arena *arena)
{
    if (json_type(value) != JSON_OBJECT && json_type(value) != JSON_ARRAY) {
        int64_t number = 0;
        if (!json_integer(value, &number))
            number = json_is_true(value);
        APPEND(arena, *fields, hash_mix(hash_text(path, json_string(value)), (uint64_t)number));
        return;
    }
    JSON_FOR_EACH (member, value) {
        const char *key = json_key(member) ? json_key(member) : json_string(json_get(member, "name"));
        add_fields(fields, member, hash_text(path, key), arena);
    }
}

static int compare_digests(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

static digest_vector template_fields(const struct json *workload, struct arena *arena)
{
    digest_vector fields = {0};
    const struct json *template = json_at(workload, "spec.template");
    if (template)
        add_fields(&fields, template, 0, arena);
    if (fields.count)
        qsort(fields.items, fields.count, sizeof *fields.items, compare_digests);
    return fields;
}

static struct template_edits edits_between(digest_vector before, digest_vector after)
{
    struct template_edits edits = {0};
    size_t count = 0, old = 0;
    FOR_EACH (field, after) {
        while (old < before.count && before.items[old] < *field)
            old++;
        if (count < ORDER_MOST_EDITS && (old == before.count || before.items[old] != *field))
            edits.digests[count++] = *field;
    }
    return edits;
}

static uint64_t template_digest(const struct workload *workload)
{
    return workload ? hash_mix(workload->pod.identity.body, workload->pod.identity.annotations)
                    : ORDER_NO_TEMPLATE;
}

/* An apply states all that its manager wants, also what it leaves as it is. A patch does not. */
static bool is_apply(const struct review *review)
{
    if (strcasestr(review->field_manager, "helm") ||
        text_equal(review->field_manager, "kubectl-client-side-apply"))
        return true;
    JSON_FOR_EACH (entry, json_at(review->object, "metadata.managedFields"))
        if (text_equal(json_string(json_get(entry, "manager")), review->field_manager) &&
            text_equal(json_string(json_get(entry, "operation")), "Apply"))
            return true;
    return false;
}

static uint64_t content_digest(const struct json *workload, struct arena *arena)
{
    static const char *const PARTS[] = {"spec", "metadata.labels", "metadata.annotations",
                                        "metadata.finalizers", "metadata.ownerReferences"};
    digest_vector fields = {0};
    for (size_t i = 0; i < COUNT_OF(PARTS); i++)
        if (json_at(workload, PARTS[i]))
            add_fields(&fields, json_at(workload, PARTS[i]), i, arena);
    uint64_t digest = 0;
    FOR_EACH (field, fields)
        digest += *field;
    return digest;
}

static enum arrival_reach reach_of(const struct question *question, struct change change, enum rule rule,
                                   struct arena *arena)
{
    const struct review *review = question->review;
    /* A creation is reviewed before the API server finds that the name is taken. */
    if (!change.current && cluster_find(question->evidence->cluster, review->kind, review->ns, review->name))
        return REACHES_NONE;
    if (rule == RULE_ROLLBACK || template_digest(change.current) != template_digest(change.desired))
        return REACHES_ALL;
    /* A patch back to the current template changes nothing at all, unlike a scale or a new label. */
    bool restates = is_apply(review) ||
                    content_digest(review->object, arena) == content_digest(review->old_object, arena);
    return restates ? REACHES_OWN_MANAGER : REACHES_NONE;
}

struct arrival arrival_of(const struct question *question, struct change change, enum rule rule,
                          struct arena *arena)
{
    const struct review *review = question->review;
    uint64_t manager = hash_text(0, review->field_manager), sender = hash_text(manager, review->user);
    digest_vector fields = template_fields(review->object, arena);
    struct arrival arrival = {
        .workload = hash_text(hash_text(0, KINDS[review->kind].name), review->name),
        .sender = sender,
        .manager = is_apply(review) ? manager : sender,
        .from = template_digest(change.current),
        .to = template_digest(change.desired),
        .version = hash_text(0, json_string(json_at(review->old_object, "metadata.resourceVersion"))),
        .edits = edits_between(template_fields(review->old_object, arena), fields),
        .fields = {fields.items, fields.count},
        .reach = reach_of(question, change, rule, arena),
        .name = {question->now_ms, template_tag(change.desired)},
    };
    size_t length = strlen(review->field_manager);
    if (length <= ORDER_LONGEST_MANAGER)
        memcpy(arrival.name.manager, review->field_manager, length);
    return arrival;
}
