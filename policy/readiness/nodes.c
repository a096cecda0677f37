#include "policy/readiness/nodes.h"

#include <inttypes.h>
#include <stdlib.h>

#include "policy/base/hash.h"

const char *const EXPECTED_STATE_NAMES[EXPECTED_COUNT] = {"ready", "settling", "not-ready", "missing",
                                                          "overdue"};

node_list cluster_node_list(const struct cluster *cluster, struct arena *arena)
{
    const struct node **nodes = NEW_ARRAY(arena, const struct node *, cluster->nodes.count);
    for (size_t i = 0; i < cluster->nodes.count; i++)
        nodes[i] = cluster->nodes.items[i]->node;
    return (node_list){nodes, cluster->nodes.count};
}

uint64_t expected_node_key(const char *name, const char *node_group_text)
{
    return hash_text(name != NULL, name ? name : node_group_text);
}

const struct node_note *node_note_of(node_notes notes, const struct expected_node *expected_node)
{
    uint64_t key = expected_node_key(expected_node->name,
                                     expected_node->node_group ? expected_node->node_group->text : NULL);
    FOR_EACH (note, notes)
        if (note->key == key)
            return note;
    return NULL;
}

/* An absence of unknown length is never overdue: that could turn a warning into a refusal. */
static void time_absence(const struct node_check *call, struct expected_node *expected_node,
                         enum expected_state state)
{
    int64_t due_ms = expected_node->since_ms ? expected_node->since_ms + call->expected->join_ms : 0;
    bool overdue = due_ms && call->now_ms >= due_ms;
    expected_node->state = overdue ? EXPECTED_OVERDUE : state;
    expected_node->until_ms = overdue ? 0 : due_ms;
}

static struct expected_node existing_node(const struct node_check *call, const struct node *node,
                                          const struct node_group *node_group)
{
    struct expected_node expected_node = {node->object.name,      node_group, node, 1, EXPECTED_READY,
                                          node->ready_changed_ms, 0};
    int64_t settle_ms = call->expected->settle_ms;
    if (!node->ready) {
        expected_node.since_ms = expected_node.since_ms ? expected_node.since_ms : node->metadata.created_ms;
        time_absence(call, &expected_node, EXPECTED_NOT_READY);
    } else if (settle_ms && expected_node.since_ms && call->now_ms < expected_node.since_ms + settle_ms) {
        expected_node.state = EXPECTED_SETTLING;
        expected_node.until_ms = expected_node.since_ms + settle_ms;
    }
    return expected_node;
}

/* A node group that loses one more node starts its clock again. */
static struct expected_node missing_node(const struct node_check *call, const char *name,
                                         const struct node_group *node_group, int64_t count)
{
    struct expected_node expected_node = {.name = name, .node_group = node_group, .count = (int32_t)count};
    const struct node_note *note = node_note_of(call->notes, &expected_node);
    expected_node.since_ms = note && note->count >= count ? note->missing_since_ms : 0;
    time_absence(call, &expected_node, EXPECTED_MISSING);
    return expected_node;
}

static int best_first(const void *left, const void *right)
{
    const struct expected_node *a = left, *b = right;
    return a->state != b->state ? (int)a->state - (int)b->state : strcmp(a->name, b->name);
}

/* Adds the expected node unless its node has one. */
static void add_expected_node(expected_node_vector *expected_nodes, struct table *seated,
                              struct expected_node expected_node)
{
    if (table_get(seated, expected_node.name))
        return;
    table_put(seated, expected_node.name, seated);
    APPEND(seated->arena, *expected_nodes, expected_node);
}

static void check_node_group(const struct node_check *call, const struct node_group *node_group,
                             expected_node_vector *expected_nodes, struct table *seated)
{
    expected_node_vector members = {0};
    FOR_EACH (node, call->nodes)
        if (selector_matches(&node_group->selector, (*node)->metadata.labels))
            APPEND(seated->arena, members, existing_node(call, *node, node_group));
    if (members.count > 0)
        qsort(members.items, members.count, sizeof *members.items, best_first);
    int64_t lacking = node_group->count;
    for (size_t i = 0; i < members.count && lacking > 0; i++, lacking--)
        add_expected_node(expected_nodes, seated, members.items[i]);
    if (lacking > 0)
        APPEND(seated->arena, *expected_nodes, missing_node(call, NULL, node_group, lacking));
}

expected_node_vector expected_nodes_check(const struct node_check *call, struct arena *arena)
{
    expected_node_vector expected_nodes = {0};
    struct table by_name = {.arena = arena}, seated = {.arena = arena};
    for (size_t i = 0; call->expected->names.count > 0 && i < call->nodes.count; i++)
        table_put(&by_name, call->nodes.items[i]->object.name, (void *)call->nodes.items[i]);
    FOR_EACH (name, call->expected->names) {
        const struct node *node = table_get(&by_name, *name);
        add_expected_node(&expected_nodes, &seated,
                          node ? existing_node(call, node, NULL) : missing_node(call, *name, NULL, 1));
    }
    FOR_EACH (node_group, call->expected->node_groups)
        check_node_group(call, node_group, &expected_nodes, &seated);
    return expected_nodes;
}

const char *expected_node_subject(const struct expected_node *expected_node, struct arena *arena)
{
    if (expected_node->name)
        return arena_printf(arena, "node %s", expected_node->name);
    return arena_printf(arena, "%" PRId32 " of %" PRId64 " node%s with %s", expected_node->count,
                        expected_node->node_group->count, plural(expected_node->node_group->count),
                        expected_node->node_group->text);
}

const char *expected_node_sentence(const struct expected_node *expected_node, struct arena *arena)
{
    bool one = expected_node->count == 1;
    const char *start = arena_printf(arena, "%s%s %s", expected_node->name ? "expected " : "",
                                     expected_node_subject(expected_node, arena), one ? "is" : "are");
    const char *lack = expected_node->node ? "not Ready" : "missing";
    struct time_text until = timestamp_format(expected_node->until_ms);
    if (expected_node->state == EXPECTED_READY)
        return arena_printf(arena, "%s ready", start);
    if (expected_node->state == EXPECTED_SETTLING)
        return arena_printf(arena, "%s Ready, and settles until %s", start, until.text);
    if (expected_node->state == EXPECTED_OVERDUE)
        return arena_printf(arena, "%s overdue: %s since %s", start, lack,
                            timestamp_format(expected_node->since_ms).text);
    if (!expected_node->until_ms)
        return arena_printf(arena, "%s %s", start, lack);
    return arena_printf(arena, "%s %s, and %s until %s to join", start, lack, one ? "has" : "have",
                        until.text);
}

bool node_name_is_valid(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    return length > 0 && length <= 253 && !name[length];
}
