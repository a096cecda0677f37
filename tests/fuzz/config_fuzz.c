/* A configuration file is taken whole or not at all, and what is taken is safe to calculate with. */
#include "fuzz.h"
#include "policy/stagger/queue.h"
#include "server/config/config_file.h"

static void start_some_rollouts(const struct stagger_group *group, struct arena *arena)
{
    struct queue queue = {0};
    for (uint64_t i = 1; i <= 3; i++) {
        struct rollout rollout = {
            {KIND_DEPLOYMENT, "shop", arena_printf(arena, "api-%d", (int)i)}, i, .turn = i};
        struct turn turn = queue_ask(&queue, group, &rollout, FUZZ_NOW_MS, arena);
        REQUIRE(turn.wait_ms >= 0 && (i > 1 || turn.outcome == TURN_STARTS));
    }
}

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    const char *path = fuzz_file(input, length);
    struct config config = config_defaults(), defaults = config;
    struct error error;
    if (!config_read(arena, path, &config, &error)) {
        REQUIRE(text_starts_with(error.text, path));
        REQUIRE(config.mode == defaults.mode && config.hold_ms == defaults.hold_ms &&
                !config.stagger.groups.count);
        return;
    }
    REQUIRE(config.election.lease_ms > config.election.retry_ms && config.election.retry_ms > 0);
    REQUIRE(config.headroom.work_budget > 0 && config.headroom.cpu_margin >= 0);
    FOR_EACH (group, config.stagger.groups)
        start_some_rollouts(group, arena);
    expected_node_vector expected_nodes =
        expected_nodes_check(&(struct node_check){&config.headroom.expected, .now_ms = FUZZ_NOW_MS}, arena);
    REQUIRE(expected_nodes.count <= MOST_EXPECTED_NODES);
    FOR_EACH (expected_node, expected_nodes)
        REQUIRE(*expected_node_sentence(expected_node, arena));
}
