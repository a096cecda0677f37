/*
 * The leader checks the expected nodes, announces changes, and records since when each has been missing.
 * Every replica reads that record, so that all of them find a node overdue at the same moment.
 */
#include "server/cache/gather.h"
#include "server/controller/event.h"
#include "server/controller/gauge.h"
#include "server/records/nodes_record.h"

#define RELIST_MS (10 * SECOND_MS)

static const struct metric EXPECTED = {.name = "berth_expected_nodes",
                                       .help = "Expected nodes by state. Only the leader counts.",
                                       .type = METRIC_GAUGE,
                                       .labels = {"state"}};
static const char *const REASONS[EXPECTED_COUNT] = {"ExpectedNodeReady", "ExpectedNodeSettling",
                                                    "ExpectedNodeNotReady", "ExpectedNodeMissing",
                                                    "ExpectedNodeOverdue"};

struct nodes_state {
    bool cache_lacks_nodes; /* as after a malformed one, which must not hide the others */
    bool published;
    bool cleared; /* nothing is expected, and the record holds no old notes */
};

struct nodes_pass {
    struct lease lease;
    struct nodes_record record;
    node_list nodes;
    bool has_nodes;
    expected_node_vector entries;
};

static bool prepare(struct pass *pass, struct error *error)
{
    const struct nodes_state *state = pass->state;
    if (state->cleared && !expects_nodes(&pass->config->headroom.expected))
        return true;
    struct nodes_pass *work = pass->plan = NEW(pass->arena, struct nodes_pass);
    if (!write_read_record(pass, &NODES_RECORD, &work->lease, error))
        return false;
    if (!nodes_record_read(record_text(&NODES_RECORD, &work->lease), &work->record, error))
        log_write(LOG_WARNING, "nodes: starting Lease " NODES_LEASE " afresh: %s", error->text);
    if (!state->cache_lacks_nodes)
        return true;
    struct collection collection = {
        .kube = pass->setup->kube, .cancel = pass->stopping, .timeout_ms = RELIST_MS};
    text_vector skipped = {0}; /* the cache has warned of them */
    work->has_nodes = gather_nodes(&collection, pass->arena, &work->nodes, &skipped, error);
    return work->has_nodes;
}

/* Keeps only what an Event needs of the node, which is the cache's. */
static void detach(struct expected_node *entry, struct arena *arena)
{
    entry->name = arena_copy(arena, entry->name);
    if (!entry->node)
        return;
    struct node *node = NEW(arena, struct node);
    node->metadata.uid = arena_copy(arena, entry->node->metadata.uid);
    entry->node = node;
}

static void plan(struct pass *pass, const struct evidence *evidence)
{
    struct nodes_state *state = pass->state;
    struct nodes_pass *work = pass->plan;
    if (!work)
        return;
    const struct expected_nodes *expected = &pass->config->headroom.expected;
    state->cache_lacks_nodes = expects_nodes(expected) && evidence->unreadable & KIND_BIT(KIND_NODE);
    if (evidence->unusable && expects_nodes(expected)) {
        pass_again_in(pass, work->has_nodes ? RELIST_MS : SECOND_MS);
    } else {
        work->nodes = cluster_node_list(evidence->cluster, pass->arena);
        work->has_nodes = true;
    }
    struct node_check check = {expected, work->nodes, nodes_record_notes(&work->record), pass->now_ms};
    work->entries = expected_nodes_check(&check, pass->arena);
    FOR_EACH (entry, work->entries) {
        const struct node_note *note = node_note_of(check.notes, entry);
        entry->announced = note && note->count == entry->count ? note->announced : EXPECTED_READY;
        detach(entry, pass->arena);
    }
}

static bool save(struct pass *pass, struct nodes_pass *work, struct error *error)
{
    if (pass->setup->dry_run || (!work->lease.version && !work->entries.count))
        return true;
    CLEANUP(buffer_free) struct buffer text = {0};
    nodes_record_write(&text, &pass->config->headroom.expected, work->entries, pass->now_ms);
    return write_record(pass, &NODES_RECORD, &work->lease, &text, error);
}

/* The nodes that a group lacks have no names, so their Event is about the Lease. */
static bool announce(struct pass *pass, const struct expected_node *entry, const char *message)
{
    struct event event = {&KINDS[KIND_NODE],
                          .name = entry->name,
                          .uid = entry->node ? entry->node->metadata.uid : NULL,
                          .warning = entry->state >= EXPECTED_NOT_READY,
                          REASONS[entry->state],
                          message};
    if (!entry->name) {
        event.kind = &LEASE_KIND;
        event.ns = pass->setup->own_namespace;
        event.name = NODES_LEASE;
    }
    return event_emit(pass, &event);
}

static void announce_full_node_groups(struct pass *pass, const struct nodes_pass *work)
{
    FOR_EACH (node_group, pass->config->headroom.expected.node_groups) {
        struct expected_node full = {.node_group = node_group};
        bool news = node_note_of(nodes_record_notes(&work->record), &full);
        FOR_EACH (entry, work->entries)
            news = news && (entry->name || entry->node_group != node_group);
        if (news)
            announce(pass, &full,
                     arena_printf(pass->arena, "no node with %s is missing now", node_group->text));
    }
}

static bool act(struct pass *pass, struct error *error)
{
    struct nodes_state *state = pass->state;
    struct nodes_pass *work = pass->plan;
    if (!work || !work->has_nodes)
        return true;
    int64_t counts[EXPECTED_COUNT] = {0};
    FOR_EACH (entry, work->entries) {
        counts[entry->state] += entry->count;
        if (entry->until_ms)
            pass_again_at(pass, entry->until_ms);
        else if (entry->state == EXPECTED_MISSING)
            pass_again_in(pass, pass->config->headroom.expected.join_ms);
    }
    state->published = state->published || work->entries.count > 0;
    if (state->published)
        PUBLISH_COUNTS(&EXPECTED, EXPECTED_STATE_NAMES, counts);

    /* Events wait for a record that can be written, or each pass would repeat them. */
    if (!save(pass, work, error))
        return false;
    state->cleared = work->entries.count == 0;
    announce_full_node_groups(pass, work);
    FOR_EACH (entry, work->entries)
        if (entry->announced != entry->state &&
            announce(pass, entry, expected_node_sentence(entry, pass->arena)))
            entry->announced = entry->state;
    return save(pass, work, error);
}

static void forget(void *state)
{
    if (((struct nodes_state *)state)->published)
        PUBLISH_COUNTS(&EXPECTED, EXPECTED_STATE_NAMES, NULL);
}

const struct reconciler NODES_RECONCILER = {
    .name = "nodes",
    .kinds = KIND_BIT(KIND_NODE),
    .any_evidence = true,
    .state_size = sizeof(struct nodes_state),
    .prepare = prepare,
    .plan = plan,
    .act = act,
    .forget = forget,
};

static bool follow_record(struct pass *pass, struct error *error)
{
    if (!expects_nodes(&pass->config->headroom.expected))
        return true;
    pass_again_in(pass, pass->config->election.retry_ms);
    struct lease lease;
    return write_read_record(pass, &NODES_RECORD, &lease, error) &&
           cache_note_expected_nodes(pass->setup->cache, record_text(&NODES_RECORD, &lease), error);
}

const struct reconciler NODE_RECORD_RECONCILER = {
    .name = "node-record",
    .every_replica = true,
    .act = follow_record,
};
