/*
 * Checks the state of each expected node. It notices one that never joined, and ignores all other nodes.
 */
#pragma once

#include "policy/base/timestamp.h"
#include "policy/cluster/evidence.h"

enum { MOST_EXPECTED_NODES = 1000 };

/* Any `count` nodes that match. */
struct node_group {
    const char *text;
    struct selector selector;
    int64_t count;
};

struct expected_nodes {
    text_list names;
    SLICE(struct node_group) node_groups;
    int64_t settle_ms, join_ms;
};

static inline bool expects_nodes(const struct expected_nodes *expected)
{
    return expected->names.count > 0 || expected->node_groups.count > 0;
}

/* ready, settling, not-ready, missing, overdue */
extern const char *const EXPECTED_STATE_NAMES[EXPECTED_COUNT];

/* One expected node, or all those that a node group lacks. */
struct expected_node {
    const char *name;                    /* NULL for what a node group lacks */
    const struct node_group *node_group; /* NULL for a node that is expected by name */
    const struct node *node;             /* NULL while it does not exist */
    int32_t count;
    enum expected_state state;
    int64_t since_ms;              /* when it turned Ready or not Ready, or was found missing; 0 if unknown */
    int64_t until_ms;              /* when it will be ready or overdue, if nothing changes; else 0 */
    enum expected_state announced; /* in the last Event; the leader fills it in */
};
typedef VECTOR(struct expected_node) expected_node_vector;

typedef SLICE(const struct node *) node_list;
node_list cluster_node_list(const struct cluster *cluster, struct arena *arena);

struct node_check {
    const struct expected_nodes *expected;
    node_list nodes;
    node_notes notes;
    int64_t now_ms;
};

/*
 * Lists the named nodes in their order, then for each node group its readiest nodes and one entry for
 * those it lacks. No node is listed twice.
 */
expected_node_vector expected_nodes_check(const struct node_check *check, struct arena *arena);

/* By the node's name, else by the node group's text. */
uint64_t expected_node_key(const char *name, const char *node_group_text);
/* NULL when there is none. */
const struct node_note *node_note_of(node_notes notes, const struct expected_node *entry);

/* "node node-3", "2 of 5 nodes with pool=web" */
const char *expected_node_subject(const struct expected_node *entry, struct arena *arena);
/* "expected node node-3 is missing, and has until 2027-01-05T10:30:00Z to join" */
const char *expected_node_sentence(const struct expected_node *entry, struct arena *arena);

#define NODE_NAME_CHOICES "at most 253 lower-case letters, digits, hyphens and dots"
bool node_name_is_valid(const char *name);
