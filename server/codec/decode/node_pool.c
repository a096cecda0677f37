/* Karpenter's NodePool. One that cannot be read is kept as malformed, since it may still add any node. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "policy/base/timestamp.h"
#include "server/codec/decode/decoder.h"

#define DEFAULT_EXPIRY_MS (30 * DAY_MS)

/* Gte and Lte, which only Karpenter has, become Gt and Lt of the next number. */
static void read_inclusive_bound(struct decoder *decoder, const struct json *source, bool lower,
                                 struct requirement *requirement)
{
    text_list values = read_texts(decoder, source, "values");
    const char *text = values.count == 1 ? values.items[0] : "";
    char *end;
    int64_t bound = saturate(strtoll(text, &end, 10));
    if (end == text || *end)
        decoder_expected(decoder, source, "one whole number");
    const char **value = NEW(decoder->arena, const char *);
    *value = keep_text(decoder, arena_printf(decoder->arena, "%" PRId64, lower ? bound - 1 : bound + 1));
    requirement->key = read_required_text(decoder, source, "key");
    requirement->op = lower ? OP_GT : OP_LT;
    requirement->values = (text_list){keep_bytes(decoder, value, sizeof *value), 1};
}

static void read_pool_requirements(struct decoder *decoder, const struct json *node, struct node_pool *pool)
{
    VECTOR(struct requirement) requirements = {0};
    VECTOR(struct least_values) least_values = {0};
    JSON_FOR_EACH (source, read_mappings(decoder, node, "requirements")) {
        struct requirement *requirement = PUSH(decoder->arena, requirements);
        bool lower = field_is(source, "operator", "Gte");
        if (lower || field_is(source, "operator", "Lte"))
            read_inclusive_bound(decoder, source, lower, requirement);
        else
            read_requirement(decoder, source, "key", requirement);
        if (!json_get(source, "operator") || (requirement->op >= OP_GT && requirement->values.count != 1))
            decoder_expected(decoder, source, "a requirement");
        if (json_get(source, "minValues"))
            APPEND(decoder->arena, least_values,
                   {requirement->key, read_count(decoder, source, "minValues", 0)});
    }
    KEEP(decoder, pool->requirements.requirements, requirements);
    pool->requirements.present = true;
    KEEP(decoder, pool->least_values, least_values);
}

static void read_pool_labels(struct decoder *decoder, const struct json *template, struct node_pool *pool)
{
    const struct json *class = read_mapping(decoder, json_get(template, "spec"), "nodeClassRef");
    label_set written = read_labels(decoder, read_mapping(decoder, template, "metadata"), "labels");
    VECTOR(struct label) labels = {0};
    FOR_EACH (label, written)
        APPEND(decoder->arena, labels, *label);
    pool->provider = read_text(decoder, class, "group");
    const char *kind = read_text(decoder, class, "kind"), *name = read_text(decoder, class, "name");
    if (pool->provider && kind && name) {
        char *key = arena_printf(decoder->arena, "%s/%s", pool->provider, kind);
        for (char *at = key; *at; at++)
            *at = (char)tolower((unsigned char)*at);
        APPEND(decoder->arena, labels, {keep_text(decoder, key), name});
    }
    KEEP(decoder, pool->labels, labels);
}

static int64_t read_expiry(struct decoder *decoder, const struct json *node)
{
    const char *text = scalar_text(decoder, json_get(node, "expireAfter"));
    int64_t expiry_ms = text ? 0 : DEFAULT_EXPIRY_MS;
    if (text && !text_equal(text, "Never") && !duration_parse(text, &expiry_ms))
        decoder_expected(decoder, json_get(node, "expireAfter"), "a duration");
    return expiry_ms;
}

void read_node_pool(struct decoder *outer, void *object)
{
    struct node_pool *pool = object;
    struct error ignored;
    struct decoder lenient = *outer, *decoder = &lenient;
    lenient.error = &ignored;
    const struct json *spec = read_mapping(decoder, decoder->document, "spec");
    const struct json *status = read_mapping(decoder, decoder->document, "status");
    const struct json *template = read_mapping(decoder, spec, "template");
    const struct json *node = read_mapping(decoder, template, "spec");
    read_pool_labels(decoder, template, pool);
    read_pool_requirements(decoder, node, pool);
    pool->taints = read_taints(decoder, node, NULL);
    pool->startup_taints = read_startup_taints(decoder, node);
    pool->limits = keep_resources(decoder, read_resources(decoder, spec, "limits"));
    pool->used = keep_resources(decoder, read_resources(decoder, status, "resources"));
    pool->hash = keep_text(decoder, read_annotation(decoder, decoder->document, NODE_POOL_HASH_KEY));
    pool->expire_after_ms = read_expiry(decoder, node);
    pool->weight = read_count(decoder, spec, "weight", 0);
    pool->replicas = read_count(decoder, spec, "replicas", 0);
    pool->is_static = json_get(spec, "replicas") != NULL;
    pool->deleting = json_at(decoder->document, "metadata.deletionTimestamp") != NULL;
    pool->not_ready = field_is(find_condition(status, "Ready"), "status", "False");
    pool->registration_fails = field_is(find_condition(status, "NodeRegistrationHealthy"), "status", "False");
    pool->never_consolidates = field_is(json_get(spec, "disruption"), "consolidateAfter", "Never");
    pool->malformed = decoder->failed || !template;
}
