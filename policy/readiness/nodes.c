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

const struct node_note *node_note_of(node_notes notes, const struct expected_node *entry)
{
    uint64_t key = expected_node_key(entry->name, entry->node_group ? entry->node_group->text : NULL);
    FOR_EACH (note, notes)
        if (note->key == key)
            return note;
    return NULL;
}

/*
 * A node is never overdue if nobody knows since when it is absent: that could turn a warning into a
 * refusal.
 */
static void time_absence(const struct node_check *check, struct expected_node *entry,
                         enum expected_state state)
{
    int64_t due_ms = entry->since_ms ? entry->since_ms + check->expected->join_ms : 0;
    bool overdue = due_ms && check->now_ms >= due_ms;
    entry->state = overdue ? EXPECTED_OVERDUE : state;
    entry->until_ms = overdue ? 0 : due_ms;
}

static struct expected_node existing_node(const struct node_check *check, const struct node *node,
                                          const struct node_group *node_group)
{
    struct expected_node entry = {
        node->object.name, node_group, node, 1, EXPECTED_READY, .since_ms = node->ready_changed_ms};
    int64_t settle_ms = check->expected->settle_ms;
    if (!node->ready) {
        entry.since_ms = entry.since_ms ? entry.since_ms : node->metadata.created_ms;
        time_absence(check, &entry, EXPECTED_NOT_READY);
    } else if (settle_ms && entry.since_ms && check->now_ms < entry.since_ms + settle_ms) {
        entry.state = EXPECTED_SETTLING;
        entry.until_ms = entry.since_ms + settle_ms;
    }
    return entry;
}

/* When a node group loses one more node, its join timeout starts again. */
static struct expected_node missing_node(const struct node_check *check, const char *name,
                                         const struct node_group *node_group, int64_t count)
{
    struct expected_node entry = {.name = name, .node_group = node_group, .count = (int32_t)count};
    const struct node_note *note = node_note_of(check->notes, &entry);
    entry.since_ms = note && note->count >= count ? note->missing_since_ms : 0;
    time_absence(check, &entry, EXPECTED_MISSING);
    return entry;
}

static int best_first(const void *left, const void *right)
{
    const struct expected_node *a = left, *b = right;
    return a->state != b->state ? (int)a->state - (int)b->state : strcmp(a->name, b->name);
}

/* A node may be expected by name and by several node groups, but is listed once. */
static void add_once(expected_node_vector *entries, struct table *listed, struct expected_node entry)
{
    if (table_get(listed, entry.name))
        return;
    table_put(listed, entry.name, listed);
    APPEND(listed->arena, *entries, entry);
}

static void check_node_group(const struct node_check *check, const struct node_group *node_group,
                             expected_node_vector *entries, struct table *listed)
{
    expected_node_vector members = {0};
    FOR_EACH (node, check->nodes)
        if (selector_matches(&node_group->selector, (*node)->metadata.labels))
            APPEND(listed->arena, members, existing_node(check, *node, node_group));
    if (members.count > 0)
        qsort(members.items, members.count, sizeof *members.items, best_first);
    int64_t lacking = node_group->count;
    for (size_t i = 0; i < members.count && lacking > 0; i++, lacking--)
        add_once(entries, listed, members.items[i]);
    if (lacking > 0)
        APPEND(listed->arena, *entries, missing_node(check, NULL, node_group, lacking));
}

expected_node_vector expected_nodes_check(const struct node_check *check, struct arena *arena)
{
    expected_node_vector entries = {0};
    struct table by_name = {.arena = arena}, listed = {.arena = arena};
    for (size_t i = 0; check->expected->names.count > 0 && i < check->nodes.count; i++)
        table_put(&by_name, check->nodes.items[i]->object.name, (void *)check->nodes.items[i]);
    FOR_EACH (name, check->expected->names) {
        const struct node *node = table_get(&by_name, *name);
        add_once(&entries, &listed,
                 node ? existing_node(check, node, NULL) : missing_node(check, *name, NULL, 1));
    }
    FOR_EACH (node_group, check->expected->node_groups)
        check_node_group(check, node_group, &entries, &listed);
    return entries;
}

const char *expected_node_subject(const struct expected_node *entry, struct arena *arena)
{
    if (entry->name)
        return arena_printf(arena, "node %s", entry->name);
    return arena_printf(arena, "%" PRId32 " of %" PRId64 " node%s with %s", entry->count,
                        entry->node_group->count, plural(entry->node_group->count), entry->node_group->text);
}

const char *expected_node_sentence(const struct expected_node *entry, struct arena *arena)
{
    bool one = entry->count == 1;
    const char *start = arena_printf(arena, "%s%s %s", entry->name ? "expected " : "",
                                     expected_node_subject(entry, arena), one ? "is" : "are");
    const char *lack = entry->node ? "not Ready" : "missing";
    struct time_text until = timestamp_format(entry->until_ms);
    if (entry->state == EXPECTED_READY)
        return arena_printf(arena, "%s ready", start);
    if (entry->state == EXPECTED_SETTLING)
        return arena_printf(arena, "%s Ready, and settles until %s", start, until.text);
    if (entry->state == EXPECTED_OVERDUE)
        return arena_printf(arena, "%s overdue: %s since %s", start, lack,
                            timestamp_format(entry->since_ms).text);
    if (!entry->until_ms)
        return arena_printf(arena, "%s %s", start, lack);
    return arena_printf(arena, "%s %s, and %s until %s to join", start, lack, one ? "has" : "have",
                        until.text);
}

bool node_name_is_valid(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789-.");
    return length > 0 && length <= 253 && !name[length];
}
