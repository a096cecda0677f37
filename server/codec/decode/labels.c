/* Labels, and the selectors that match them. */
#include "server/codec/decode/decoder.h"

typedef VECTOR(struct requirement) requirement_vector;

label_set read_labels(struct decoder *decoder, const struct json *parent, const char *key)
{
    VECTOR(struct label) labels = {0};
    JSON_FOR_EACH (member, read_mapping(decoder, parent, key)) {
        const char *value = scalar_text(decoder, member);
        if (value)
            APPEND(decoder->arena, labels, {keep_text(decoder, json_key(member)), keep_text(decoder, value)});
    }
    label_set set;
    KEEP(decoder, set, labels);
    return set;
}

void read_requirement(struct decoder *decoder, const struct json *expression, const char *key_field,
                      struct requirement *requirement)
{
    static const char *const OPERATORS[] = {[OP_IN] = "In",
                                            [OP_NOT_IN] = "NotIn",
                                            [OP_EXISTS] = "Exists",
                                            [OP_DOES_NOT_EXIST] = "DoesNotExist",
                                            [OP_GT] = "Gt",
                                            [OP_LT] = "Lt",
                                            NULL};
    requirement->key = read_required_text(decoder, expression, key_field);
    requirement->op = read_choice(decoder, expression, "operator", OPERATORS);
    requirement->values = read_texts(decoder, expression, "values");
}

static void add_requirements(struct decoder *decoder, const struct json *parent, const char *key,
                             requirement_vector *requirements)
{
    JSON_FOR_EACH (expression, read_mappings(decoder, parent, key))
        read_requirement(decoder, expression, "key", PUSH(decoder->arena, *requirements));
}

void read_label_selector(struct decoder *decoder, const struct json *parent, const char *key,
                         struct selector *selector)
{
    const struct json *source = read_mapping(decoder, parent, key);
    requirement_vector requirements = {0};
    JSON_FOR_EACH (member, read_mapping(decoder, source, "matchLabels")) {
        const char **value = NEW(decoder->arena, const char *);
        *value = keep_text(decoder, scalar_text(decoder, member));
        if (!*value)
            continue;
        struct requirement *requirement = PUSH(decoder->arena, requirements);
        requirement->key = keep_text(decoder, json_key(member));
        requirement->op = OP_IN;
        requirement->values = (text_list){keep_bytes(decoder, value, sizeof *value), 1};
    }
    add_requirements(decoder, source, "matchExpressions", &requirements);
    KEEP(decoder, selector->requirements, requirements);
    selector->present = source != NULL;
}

void read_node_requirements(struct decoder *decoder, const struct json *parent, const char *key,
                            struct selector *selector)
{
    requirement_vector requirements = {0};
    add_requirements(decoder, parent, key, &requirements);
    KEEP(decoder, selector->requirements, requirements);
    selector->present = true;
}

node_terms read_node_terms(struct decoder *decoder, const struct json *node_selector)
{
    VECTOR(struct node_term) terms = {0};
    JSON_FOR_EACH (source, read_mappings(decoder, node_selector, "nodeSelectorTerms")) {
        struct node_term *term = PUSH(decoder->arena, terms);
        read_node_requirements(decoder, source, "matchExpressions", &term->labels);
        read_node_requirements(decoder, source, "matchFields", &term->fields);
    }
    node_terms kept;
    KEEP(decoder, kept, terms);
    return kept;
}
