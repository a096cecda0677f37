/*
 * Expected nodes. The leader takes the roll call, announces changes, and writes down since when each node has
 * been missing. Every replica reads that back, so that all of them find a node overdue at the same moment.
 */
#include "server/base/metrics.h"
#include "server/cache/gather.h"
#include "server/controller/event.h"
#include "server/records/nodes_lease.h"

#define READ_TIMEOUT_MS (5 * SECOND_MS)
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
    bool cleared; /* nothing is expected, and no old clock is left for a later configuration */
};

struct nodes_pass {
    struct lease lease;
    struct nodes_record record;
    node_list nodes;
    bool has_nodes;
    expected_node_vector expected_nodes;
    enum expected_state *announced; /* by expected node */
};

static void publish(const int64_t counts[EXPECTED_COUNT])
{
    for (size_t i = 0; i < EXPECTED_COUNT; i++)
        metric_record(&EXPECTED, LABELS(EXPECTED_STATE_NAMES[i]), (double)counts[i]);
}

static bool prepare(struct pass *pass, struct error *error)
{
    const struct nodes_state *state = pass->state;
    if (state->cleared && !expects_nodes(&pass->config->headroom.expected))
        return true;
    struct nodes_pass *work = pass->plan = NEW(pass->arena, struct nodes_pass);
    if (!write_read_lease(pass, NODES_LEASE, &work->lease, error))
        return false;
    if (!nodes_record_read(label_value(work->lease.annotations, NODES_RECORD_KEY), &work->record, error))
        log_write(LOG_WARNING, "nodes: starting Lease " NODES_LEASE " afresh: %s", error->text);
    if (!state->cache_lacks_nodes)
        return true;
    struct collection collection = {
        .kube = pass->setup->kube, .cancel = pass->stopping, .timeout_ms = RELIST_MS};
    text_vector skipped = {0}; /* the cache has warned of them */
    work->has_nodes = gather_nodes(&collection, pass->arena, &work->nodes, &skipped, error);
    return work->has_nodes;
}

static const char *copy_text(struct arena *arena, const char *text)
{
    return text ? arena_text(arena, text, strlen(text)) : NULL;
}

/* Keeps only what an Event needs of the node, which is the cache's. */
static void detach(struct expected_node *expected_node, struct arena *arena)
{
    expected_node->name = copy_text(arena, expected_node->name);
    if (!expected_node->node)
        return;
    struct node *node = NEW(arena, struct node);
    node->metadata.uid = copy_text(arena, expected_node->node->metadata.uid);
    expected_node->node = node;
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
    struct node_check call = {expected, work->nodes, nodes_record_notes(&work->record), pass->now_ms};
    work->expected_nodes = expected_nodes_check(&call, pass->arena);
    work->announced = NEW_ARRAY(pass->arena, enum expected_state, work->expected_nodes.count);
    for (size_t i = 0; i < work->expected_nodes.count; i++) {
        struct expected_node *expected_node = &work->expected_nodes.items[i];
        const struct node_note *note = node_note_of(call.notes, expected_node);
        work->announced[i] = note && note->count == expected_node->count ? note->announced : EXPECTED_READY;
        detach(expected_node, pass->arena);
    }
}

/* It starts the clock of each node that has just gone missing. */
static void write_record(struct buffer *text, const struct pass *pass, const struct nodes_pass *work)
{
    struct writer writer = {.out = text};
    nodes_record_begin(&writer, &pass->config->headroom.expected);
    for (size_t i = 0; i < work->expected_nodes.count; i++) {
        struct expected_node expected_node = work->expected_nodes.items[i];
        expected_node.since_ms = expected_node.since_ms ? expected_node.since_ms : pass->now_ms;
        nodes_record_add(&writer, &expected_node, work->announced[i]);
    }
    nodes_record_end(&writer);
}

static bool save(struct pass *pass, struct nodes_pass *work, struct error *error)
{
    CLEANUP(buffer_free) struct buffer text = {0};
    write_record(&text, pass, work);
    if (text.failed)
        return error_set(error, "out of memory");
    struct label annotation = {NODES_RECORD_KEY, buffer_text(&text)};
    if (pass->setup->dry_run || (!work->lease.version && !work->expected_nodes.count) ||
        text_equal(label_value(work->lease.annotations, NODES_RECORD_KEY), annotation.value))
        return true;
    struct lease lease = work->lease;
    lease.annotations = (label_set){&annotation, 1};
    if (!write_lease(pass, &lease, error))
        return false;
    work->lease = lease;
    return true;
}

/* What a node group lacks has no name, so that Event is about the Lease. */
static bool announce(struct pass *pass, const struct expected_node *expected_node, const char *message)
{
    struct event event = {&KINDS[KIND_NODE],
                          .name = expected_node->name,
                          .uid = expected_node->node ? expected_node->node->metadata.uid : NULL,
                          .warning = expected_node->state >= EXPECTED_NOT_READY,
                          REASONS[expected_node->state],
                          message};
    if (!expected_node->name) {
        event.kind = &LEASE_KIND;
        event.ns = pass->setup->own_namespace;
        event.name = NODES_LEASE;
    }
    enum write_result result = event_emit(pass, &event);
    return result != WRITE_POSTPONED && result != WRITE_UNCERTAIN;
}

static void announce_full_node_groups(struct pass *pass, const struct nodes_pass *work)
{
    FOR_EACH (node_group, pass->config->headroom.expected.node_groups) {
        struct expected_node full = {.node_group = node_group};
        bool news = node_note_of(nodes_record_notes(&work->record), &full);
        FOR_EACH (expected_node, work->expected_nodes)
            news = news && (expected_node->name || expected_node->node_group != node_group);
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
    FOR_EACH (expected_node, work->expected_nodes) {
        counts[expected_node->state] += expected_node->count;
        if (expected_node->until_ms)
            pass_again_at(pass, expected_node->until_ms);
        else if (expected_node->state == EXPECTED_MISSING)
            pass_again_in(pass, pass->config->headroom.expected.join_ms);
    }
    state->published = state->published || work->expected_nodes.count > 0;
    if (state->published)
        publish(counts);

    /* Events wait for a record that can be written, or each pass would repeat them. */
    if (!save(pass, work, error))
        return false;
    state->cleared = work->expected_nodes.count == 0;
    announce_full_node_groups(pass, work);
    for (size_t i = 0; i < work->expected_nodes.count; i++) {
        const struct expected_node *expected_node = &work->expected_nodes.items[i];
        if (work->announced[i] != expected_node->state &&
            announce(pass, expected_node, expected_node_sentence(expected_node, pass->arena)))
            work->announced[i] = expected_node->state;
    }
    return save(pass, work, error);
}

static void forget(void *state)
{
    if (((struct nodes_state *)state)->published)
        publish((const int64_t[EXPECTED_COUNT]){0});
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
    struct lease_call call = {pass->setup->kube, pass->setup->own_namespace, READ_TIMEOUT_MS, pass->stopping,
                              .arena = pass->arena};
    const char *text = NULL;
    return nodes_lease_read(&call, &text, error) &&
           cache_note_expected_nodes(pass->setup->cache, text, error);
}

const struct reconciler NODE_RECORD_RECONCILER = {
    .name = "node-record",
    .every_replica = true,
    .act = follow_record,
};
