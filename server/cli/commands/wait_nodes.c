/* `berth wait nodes`: each named node must have been Ready for the settling time. */
#include "server/base/clock.h"
#include "server/cache/gather.h"
#include "server/cli/commands/wait.h"
#include "server/cli/source.h"

/* A node's clock may differ from ours, so its transition time is believed only at the first poll. */
struct node_observation {
    int64_t changed_ms;     /* as the node gives it */
    int64_t ready_since_ms; /* on the monotonic clock */
    bool ready;
};

struct node_wait {
    struct kube *kube;
    struct expected_nodes expected;
    int64_t settle_ms;
    struct node_observation *observations; /* by expected node */
    bool has_polled;
};

static int64_t ready_for_ms(const struct node_wait *wait, struct node_observation *observation,
                            const struct node *node)
{
    int64_t now_ms = clock_monotonic_ms();
    if (!wait->has_polled)
        observation->ready_since_ms = now_ms - max64(0, clock_now_ms() - node->ready_changed_ms);
    else if (!observation->ready || observation->changed_ms != node->ready_changed_ms)
        observation->ready_since_ms = now_ms;
    observation->changed_ms = node->ready_changed_ms;
    return now_ms - observation->ready_since_ms;
}

static struct wait_item item_for(const struct node_wait *wait, const struct expected_node *expected_node,
                                 struct node_observation *observation, struct arena *arena)
{
    const struct node *node = expected_node->node;
    enum expected_state state = EXPECTED_READY;
    const char *detail = "Ready";
    if (!node) {
        state = EXPECTED_MISSING;
        detail = "has not joined";
    } else if (!node->ready) {
        state = EXPECTED_NOT_READY;
        detail = expected_node->since_ms ? arena_printf(arena, "not Ready since %s",
                                                        timestamp_format(expected_node->since_ms).text)
                                         : "not Ready";
    } else if (ready_for_ms(wait, observation, node) < wait->settle_ms) {
        state = EXPECTED_SETTLING;
        detail = arena_printf(arena, "Ready, but not yet for %s", duration_format(wait->settle_ms).text);
    }
    observation->ready = node && node->ready;
    return (struct wait_item){"Node", expected_node->name,
                              state == EXPECTED_READY ? READINESS_READY : READINESS_WAITING,
                              EXPECTED_STATE_NAMES[state], .detail = detail};
}

static bool read_nodes(void *context, int64_t deadline_ms, struct arena *arena, struct wait_poll *poll,
                       struct error *error)
{
    struct node_wait *wait = context;
    struct collection collection = {.kube = wait->kube,
                                    .timeout_ms = max64(1, deadline_ms - clock_monotonic_ms())};
    struct node_check call = {&wait->expected, .now_ms = clock_now_ms()};
    text_vector skipped = {0};
    if (!gather_nodes(&collection, arena, &call.nodes, &skipped, error))
        return false;
    FOR_EACH (cause, skipped)
        APPEND(arena, poll->warnings, arena_printf(arena, "skipping a malformed node: %s", *cause));
    expected_node_vector expected_nodes = expected_nodes_check(&call, arena);
    for (size_t i = 0; i < expected_nodes.count; i++)
        APPEND(arena, poll->items, item_for(wait, &expected_nodes.items[i], &wait->observations[i], arena));
    wait->has_polled = true;
    return true;
}

enum exit_status command_wait_nodes(struct invocation *invocation)
{
    struct error error;
    text_list names = invocation->operands;
    FOR_EACH (name, names) {
        if (!node_name_is_valid(*name))
            return command_error("\"%.80s\" cannot be a node's name: use %s", *name, NODE_NAME_CHOICES);
    }
    if (names.count == 0)
        return wait_for_nothing(invocation, "nodes");
    CLEANUP(source_close) struct source source = {0};
    if (!source_open_flags(&source, &invocation->arguments, &error))
        return command_failed(&error);
    struct node_wait wait = {
        .kube = source.kube,
        .expected = {.names = names},
        .settle_ms = flag_given(&invocation->arguments, FLAG_STABLE_FOR)
                         ? flag_duration_ms(&invocation->arguments, FLAG_STABLE_FOR)
                         : invocation->config.headroom.expected.settle_ms,
        .observations = NEW_ARRAY(invocation->arena, struct node_observation, names.count),
    };
    return wait_for(invocation, &(struct wait_target){"nodes", .read = read_nodes, .context = &wait});
}
