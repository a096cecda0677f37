/* Labels, and the selectors that match them. */
#pragma once

#include "policy/base/arena.h"

struct label {
    const char *key, *value;
};
/* Also holds annotations. */
typedef SLICE(struct label) label_set;

enum selector_operator { OP_IN, OP_NOT_IN, OP_EXISTS, OP_DOES_NOT_EXIST, OP_GT, OP_LT };

struct requirement {
    const char *key;
    enum selector_operator op;
    text_list values;
};

/* An absent selector matches nothing; a present one without requirements matches everything. */
struct selector {
    SLICE(struct requirement) requirements;
    bool present;
};

struct node_term {
    struct selector labels, fields;
};
/* A node must match one term. Without terms there is no constraint. */
typedef SLICE(struct node_term) node_terms;

/* NULL when the key is absent. */
const char *label_value(label_set labels, const char *key);
bool labels_include(label_set labels, label_set wanted);

/* `value` is NULL for an absent label. */
bool requirement_matches(const struct requirement *requirement, const char *value);
bool selector_matches(const struct selector *selector, label_set labels);
bool node_terms_match(node_terms terms, const char *node_name, label_set labels);

/* Reads kubectl's syntax: `a=b,c!=d,e in (f,g),h notin (i),j,!k`. False if the text is malformed. */
bool selector_parse(struct arena *arena, const char *text, struct selector *selector) MUST_USE;
