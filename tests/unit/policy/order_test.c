/* Clients that write to one workload and resend as kubectl does. A template is an image and a setting. */
#include "policy/stagger/order.h"

#include "testing.h"

#define START_MS INT64_C(1800000000000)
enum { MOST_CLIENTS = 12, SEEDS = 3000, LATENCY_MS = 200, IMAGES = 100 };

struct client {
    uint64_t sender, image;
    uint64_t setting; /* 0 for a patch of the image alone */
    int64_t first_ms, next_ms, delays;
    bool done, superseded;
};

struct world {
    struct arena arena;
    known_writes writes;
    uint64_t image, setting, version;
};

static struct world new_world(void)
{
    return (struct world){.image = 1, .setting = IMAGES};
}

static struct standing review(struct world *world, struct client client, int64_t now_ms, int64_t delay_ms)
{
    uint64_t fields[] = {client.image, client.setting ? client.setting : world->setting};
    struct arrival arrival = {.sender = client.sender,
                              .from = world->image + world->setting,
                              .to = fields[0] + fields[1],
                              .version = world->version,
                              .edits = {{client.image, client.setting}},
                              .fields = {fields, 2},
                              .name = {.at_ms = now_ms, .tag = (uint32_t)client.image}};
    arrival.reach = arrival.from == arrival.to ? REACHES_OWN_MANAGER : REACHES_ALL;
    order_settle(&world->writes, now_ms);
    struct order_answer answer = {delay_ms ? ANSWER_DELAY : ANSWER_ADMIT, delay_ms};
    return order_record(&world->writes, &arrival, answer, now_ms, &world->arena);
}

static void store(struct world *world, struct client client)
{
    world->image = client.image;
    world->setting = client.setting ? client.setting : world->setting;
    world->version++;
}

static struct client *next_client(struct client *clients, size_t count)
{
    struct client *next = NULL;
    for (struct client *client = clients; client < clients + count; client++)
        if (!client->done && (!next || client->next_ms < next->next_ms))
            next = client;
    return next;
}

/* Nothing tells a new request from the same sender's resend or repeated review at the same moment. */
static bool has_a_double(const struct client *clients, const struct client *client, const int64_t *asked_ms)
{
    for (const struct client *other = clients; other < client; other++)
        if (other->image == client->image &&
            (client->first_ms - asked_ms[other - clients] <= ORDER_REPEAT_MS ||
             (!other->done &&
              (other->next_ms - client->first_ms < SECOND_MS || !other->setting || !client->setting))))
            return true;
    return false;
}

static int play(uint64_t seed)
{
    struct world world = new_world();
    struct client clients[MOST_CLIENTS];
    int64_t asked_ms[MOST_CLIENTS] = {0}, arrival_ms = START_MS;
    size_t count = (size_t)random_between(&seed, 1, MOST_CLIENTS);
    for (size_t i = 0; i < count; i++) {
        arrival_ms += random_between(&seed, 1, 4000);
        clients[i] = (struct client){.first_ms = arrival_ms, .next_ms = arrival_ms};
        clients[i].image = (uint64_t)random_between(&seed, 1, 4);
        clients[i].setting = (uint64_t)random_between(&seed, 0, 2) * IMAGES;
        clients[i].delays = random_between(&seed, 0, 3);
    }
    int refused = 0;
    const struct client *newest_stored = clients;
    for (struct client *client; (client = next_client(clients, count));) {
        int64_t now_ms = client->next_ms;
        bool first = now_ms == client->first_ms;
        if (first && has_a_double(clients, client, asked_ms))
            client->sender = (uint64_t)(client - clients);
        asked_ms[client - clients] = now_ms;
        bool changes = client->image != world.image || (client->setting && client->setting != world.setting);
        int64_t delay_ms = changes && client->delays-- > 0 ? random_between(&seed, 2, 9) * SECOND_MS : 0;
        client->superseded = review(&world, *client, now_ms, delay_ms).superseded;
        if (random_between(&seed, 0, 3) == 0) {
            world.version++; /* its status changed, so the API server asks again */
            assert_int_equal(review(&world, *client, now_ms, delay_ms).superseded, client->superseded);
        }
        assert_false(first && client->superseded);
        refused += client->superseded;
        client->done = client->superseded || !delay_ms;
        client->next_ms += delay_ms + random_between(&seed, 0, LATENCY_MS);
        if (client->done && !client->superseded) {
            store(&world, *client);
            newest_stored = client > newest_stored ? client : newest_stored;
        }
    }
    const struct client *last = &clients[count - 1];
    assert_ptr_equal(newest_stored, last);
    assert_int_equal(world.image, last->image);
    assert_true(!last->setting || world.setting == last->setting);
    arena_free(&world.arena);
    return refused;
}

static void the_last_change_to_arrive_stands(void **state)
{
    (void)state;
    int refused = 0;
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        refused += play(seed);
    assert_true(refused > SEEDS);
}

static const struct client V2 = {.image = 2}, V3 = {.image = 3};

static void only_a_request_at_the_time_of_the_resend_is_refused(void **state)
{
    (void)state;
    static const struct {
        int64_t after_ms;
        uint64_t sender, image;
        bool superseded;
    } CASES[] = {{300, 0, 2, false},   {9000, 0, 2, false},  {10000, 0, 2, true}, {39000, 0, 2, true},
                 {41000, 0, 2, false}, {10000, 7, 2, false}, {10000, 0, 4, false}};
    for (size_t row = 0; row < ROWS(CASES); row++) {
        struct world world = new_world();
        review(&world, V2, START_MS, 10000);
        review(&world, V3, START_MS + 100, 0);
        store(&world, V3);
        struct client client = {.sender = CASES[row].sender, .image = CASES[row].image};
        struct standing standing = review(&world, client, START_MS + CASES[row].after_ms, 0);
        assert_int_equal(standing.superseded, CASES[row].superseded);
        assert_int_equal(standing.by.tag, standing.superseded ? 3 : 0);
        arena_free(&world.arena);
    }
}

static void an_earlier_write_that_is_stored_or_reviewed_late_supersedes_nothing(void **state)
{
    (void)state;
    struct world world = new_world();
    review(&world, V2, START_MS, 0);
    review(&world, V3, START_MS + 10, 10000);
    world.version++;
    assert_false(review(&world, V2, START_MS + 20, 0).superseded);
    store(&world, V2);
    assert_false(review(&world, V3, START_MS + 10010, 0).superseded);
    arena_free(&world.arena);
}

static void a_write_that_was_never_reviewed_supersedes(void **state)
{
    (void)state;
    struct world world = new_world();
    review(&world, V2, START_MS, 10000);
    store(&world, V3);
    assert_true(review(&world, V2, START_MS + 10000, 0).superseded);
    assert_false(review(&world, V2, START_MS + 10100, 0).superseded);
    arena_free(&world.arena);
}

static void a_waiter_that_is_overtaken_before_it_is_stored_is_superseded(void **state)
{
    (void)state;
    struct world world = new_world();
    review(&world, V2, START_MS, 10000);
    assert_false(review(&world, V2, START_MS + 10000, 0).superseded);
    review(&world, V3, START_MS + 10010, 0);
    store(&world, V3);
    assert_true(review(&world, V2, START_MS + 10020, 0).superseded);
    arena_free(&world.arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_last_change_to_arrive_stands),
        cmocka_unit_test(only_a_request_at_the_time_of_the_resend_is_refused),
        cmocka_unit_test(an_earlier_write_that_is_stored_or_reviewed_late_supersedes_nothing),
        cmocka_unit_test(a_write_that_was_never_reviewed_supersedes),
        cmocka_unit_test(a_waiter_that_is_overtaken_before_it_is_stored_is_superseded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
