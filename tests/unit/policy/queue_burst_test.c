/* Seeded bursts of clients that resend as kubectl does, each a little late, against one queue. */
#include "policy/base/timestamp.h"
#include "policy/stagger/queue.h"
#include "testing.h"

#define START_MS INT64_C(1800000000000)
enum { MOST_CLIENTS = 60, SEEDS = 300, LATENCY_MS = 200 };

struct client {
    struct workload workload;
    int64_t first_ms, next_ms, start_ms, end_ms, retries;
    enum turn_outcome outcome;
};

struct burst {
    uint64_t seed;
    struct arena arena;
    struct stagger_group group;
    int64_t shortest_ms, longest_ms; /* of a rollout */
    struct cluster cluster;
    struct queue queue;
    struct client clients[MOST_CLIENTS];
    size_t count;
};

static struct client *next_client(struct burst *burst)
{
    struct client *next = NULL;
    for (struct client *client = burst->clients; client < burst->clients + burst->count; client++)
        if (client->outcome == TURN_DELAYED && (!next || client->next_ms < next->next_ms))
            next = client;
    return next;
}

static void ask(struct burst *burst, struct client *client)
{
    int64_t now_ms = client->next_ms;
    for (struct client *other = burst->clients; other < burst->clients + burst->count; other++) {
        other->workload.metadata.generation = other->workload.status.observed_generation =
            other->start_ms ? 2 : 1;
        other->workload.status.available = other->end_ms <= now_ms;
    }
    uint64_t id = (uint64_t)(client - burst->clients);
    struct rollout rollout = {client->workload.object, .change = id, .turn = id, .generation = 2};
    queue_settle(&burst->queue, &burst->cluster, now_ms);
    struct turn turn = queue_ask(&burst->queue, &burst->group, &rollout, now_ms, &burst->arena);
    client->outcome = turn.outcome;
    if (turn.outcome == TURN_DELAYED) {
        assert_true(turn.wait_ms >= SECOND_MS && turn.wait_ms % SECOND_MS == 0);
        client->retries++;
        client->next_ms += turn.wait_ms + random_between(&burst->seed, 0, LATENCY_MS);
    } else if (turn.outcome != TURN_REFUSED) {
        assert_in_range(turn.wait_ms, 0, QUEUE_LONGEST_PAUSE_MS);
        client->start_ms = now_ms + turn.wait_ms;
        client->end_ms =
            client->start_ms + random_between(&burst->seed, burst->shortest_ms, burst->longest_ms);
    }
}

static void play(struct burst *burst)
{
    struct namespace_index *in_ns = arena_alloc(&burst->arena, 1, sizeof *in_ns + sizeof "shop");
    memcpy(in_ns->name, "shop", sizeof "shop");
    assert_true(table_put(&burst->cluster.namespaces, in_ns->name, in_ns));
    int64_t arrival_ms = START_MS, gap_ms = random_between(&burst->seed, 1, 400);
    for (size_t i = 0; i < burst->count; i++) {
        struct client *client = &burst->clients[i];
        arrival_ms += random_between(&burst->seed, 1, gap_ms);
        *client = (struct client){
            .workload = {.object = {KIND_DEPLOYMENT, "shop", arena_printf(&burst->arena, "w%zu", i)},
                         .replicas = 1,
                         .status = {.replicas = 1, .updated = 1}},
            .first_ms = arrival_ms,
            .next_ms = arrival_ms,
            .outcome = TURN_DELAYED};
        assert_true(
            table_put(&in_ns->objects[KIND_DEPLOYMENT], client->workload.object.name, &client->workload));
    }
    for (struct client *client = next_client(burst); client; client = next_client(burst))
        ask(burst, client);
    table_free(&in_ns->objects[KIND_DEPLOYMENT]);
    table_free(&burst->cluster.namespaces);
    arena_free(&burst->arena);
}

static void check_pace(const struct burst *burst, const struct client *client)
{
    int64_t running = 0;
    for (const struct client *other = burst->clients; other < burst->clients + burst->count; other++) {
        if (other == client || other->outcome != TURN_STARTS || other->start_ms > client->start_ms)
            continue;
        assert_true(client->start_ms - other->start_ms >= burst->group.interval_ms);
        running += min64(other->end_ms, other->start_ms + burst->group.timeouts.rollout_timeout_ms) >
                   client->start_ms;
    }
    assert_true(!burst->group.max_concurrent || running < burst->group.max_concurrent);
}

static void any_burst_keeps_the_pace_and_loses_nobody(void **state)
{
    (void)state;
    int64_t outcomes[TURN_REFUSED + 1] = {0};
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct burst burst = {.seed = seed, .shortest_ms = 100};
        burst.count = (size_t)random_between(&burst.seed, 2, MOST_CLIENTS);
        burst.longest_ms = random_between(&burst.seed, 100, seed % 5 ? 20 * SECOND_MS : 10 * MINUTE_MS);
        burst.group.interval_ms = seed % 3 == 0 ? 0 : random_between(&burst.seed, 100, 15 * SECOND_MS);
        burst.group.max_concurrent = seed % 3 == 1 ? 0 : random_between(&burst.seed, 1, 6);
        burst.group.timeouts = (struct stagger_timeouts){random_between(&burst.seed, 1, 300) * SECOND_MS,
                                                         5 * MINUTE_MS, seed % 4 == 0};
        play(&burst);
        for (const struct client *client = burst.clients; client < burst.clients + burst.count; client++) {
            outcomes[client->outcome]++;
            assert_in_range(client->retries, 0, QUEUE_MOST_RETRIES);
            assert_in_range(client->next_ms - client->first_ms, 0,
                            burst.group.timeouts.max_wait_ms + SECOND_MS + LATENCY_MS);
            assert_int_not_equal(client->outcome,
                                 burst.group.timeouts.refuse_overflow ? TURN_OVERFLOW : TURN_REFUSED);
            if (client->outcome == TURN_STARTS)
                check_pace(&burst, client);
        }
    }
    assert_true(outcomes[TURN_STARTS] > SEEDS && outcomes[TURN_OVERFLOW] > SEEDS &&
                outcomes[TURN_REFUSED] > SEEDS);
}

static void under_an_interval_turns_go_in_order_after_two_retries_at_most(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct burst burst = {.seed = seed, .count = 40, .group.timeouts = {HOUR_MS, MINUTE_MS, false}};
        burst.group.interval_ms = random_between(&burst.seed, 1, 10) * SECOND_MS;
        play(&burst);
        for (size_t i = 1; i < burst.count; i++) {
            assert_int_equal(burst.clients[i].outcome, TURN_STARTS);
            assert_in_range(burst.clients[i].retries, 0, 2);
            assert_in_range(burst.clients[i].start_ms - burst.clients[i - 1].start_ms,
                            burst.group.interval_ms, burst.group.interval_ms + SECOND_MS + LATENCY_MS);
        }
    }
}

/* Rollouts that would take under half of the maximum wait if each began the moment that a place came free. */
static void under_a_limit_a_burst_that_has_time_gets_its_turns(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct burst burst = {.seed = seed, .group.timeouts = {2 * MINUTE_MS, 5 * MINUTE_MS, false}};
        burst.group.max_concurrent = random_between(&burst.seed, 1, 3);
        burst.longest_ms = random_between(&burst.seed, 3, 10) * SECOND_MS;
        burst.shortest_ms = burst.longest_ms / 2;
        burst.count = (size_t)(burst.group.max_concurrent * (50 * SECOND_MS / burst.longest_ms));
        play(&burst);
        for (size_t i = 0; i < burst.count; i++)
            assert_int_equal(burst.clients[i].outcome, TURN_STARTS);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_burst_keeps_the_pace_and_loses_nobody),
        cmocka_unit_test(under_an_interval_turns_go_in_order_after_two_retries_at_most),
        cmocka_unit_test(under_a_limit_a_burst_that_has_time_gets_its_turns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
