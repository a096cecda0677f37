#include "certs/renewal.h"

#include "testing.h"

#define SECOND INT64_C(1000)
#define DAY (86400 * SECOND)
#define NOW (20000 * DAY)
#define ISSUED(days_ago, days)                                                                               \
    {                                                                                                        \
        NOW - (days_ago)*DAY - BACKDATE_MS, NOW + ((days) - (days_ago)) * DAY                                \
    }
#define YOUNG_CA ISSUED(1, 900)
#define DUE_CA ISSUED(300, 900)
#define YOUNG ISSUED(1, 90)

static const struct lifetimes USUAL = {900 * DAY, 90 * DAY};

static void each_situation_has_its_step(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        struct renewal_state given;
        enum renewal_step step;
    } TABLE[] = {
        {"empty", {.trusted_ms = 0}, RENEW_EVERYTHING},
        {"all young", {YOUNG_CA, .serving = YOUNG}, RENEW_NOTHING},
        {"a day short of a third", {ISSUED(299, 900), .serving = ISSUED(29, 90)}, RENEW_NOTHING},
        {"serving due", {YOUNG_CA, .serving = ISSUED(30, 90)}, RENEW_SERVING},
        {"serving broken", {.ca = YOUNG_CA}, RENEW_SERVING},
        {"serving from a wrong clock", {YOUNG_CA, .serving = ISSUED(-1, 90)}, RENEW_SERVING},
        {"a host is added", {YOUNG_CA, .serving = YOUNG, .lacks_host = true}, RENEW_SERVING},
        {"the lifetime was shortened", {YOUNG_CA, .serving = ISSUED(30, 800)}, RENEW_SERVING},
        {"the lifetime was lengthened", {YOUNG_CA, .serving = ISSUED(1, 3)}, RENEW_SERVING},
        {"authority due", {DUE_CA, .serving = YOUNG}, RENEW_STAGE},
        {"staged, not trusted", {DUE_CA, YOUNG_CA, YOUNG, .trusted_ms = 59 * SECOND}, RENEW_NOTHING},
        {"staged and trusted", {DUE_CA, YOUNG_CA, YOUNG, .trusted_ms = 60 * SECOND}, RENEW_PROMOTE},
        {"waiting for trust renews still", {DUE_CA, YOUNG_CA, .serving = ISSUED(30, 90)}, RENEW_SERVING},
        {"but not in vain", {ISSUED(899, 900), YOUNG_CA, .serving = ISSUED(5, 6)}, RENEW_NOTHING},
        {"the staged one expired", {DUE_CA, ISSUED(2, 1), YOUNG, .trusted_ms = DAY}, RENEW_STAGE},
        {"expired with a successor", {ISSUED(900, 900), .next = YOUNG_CA}, RENEW_PROMOTE},
        {"expired without", {.ca = ISSUED(900, 900)}, RENEW_EVERYTHING},
        {"just promoted", {YOUNG_CA, {0}, YOUNG, true, .trusted_ms = 3599 * SECOND}, RENEW_NOTHING},
        {"an hour later", {YOUNG_CA, {0}, YOUNG, true, .trusted_ms = 3600 * SECOND}, RENEW_RETIRE},
    };
    for (size_t i = 0; i < ROWS(TABLE); i++) {
        enum renewal_step step = renewal_decide(&TABLE[i].given, USUAL, NOW);
        if (step != TABLE[i].step)
            fail_msg("%s: step %d, not %d", TABLE[i].name, step, TABLE[i].step);
    }
}

static void a_working_pair_is_left_only_for_a_trusted_one(void **state)
{
    (void)state;
    assert_false(renewal_may_adopt((struct adoption_state){true, false, 59 * SECOND}, USUAL));
    assert_true(renewal_may_adopt((struct adoption_state){true, false, 60 * SECOND}, USUAL));
    assert_true(renewal_may_adopt((struct adoption_state){true, true, 0}, USUAL));
    assert_true(renewal_may_adopt((struct adoption_state){false, false, 0}, USUAL));
}

/* A cluster in miniature. CAs are numbered from 1, and a bundle is a range of them. */
struct bundle {
    int oldest, newest;
};
struct replica {
    int64_t due_ms, trusted_since_ms;
    int roles, ca, announced;
    struct validity serving;
};
struct world {
    struct lifetimes lifetimes;
    int64_t now_ms, loaded_ms;
    struct renewal_state secret;
    int ca;
    struct bundle wanted, stored, loaded; /* in the Secret, in the webhook, and by the API server */
    struct replica replicas[3];
};

static void carry_out(struct world *world, enum renewal_step step)
{
    struct renewal_state *secret = &world->secret;
    if (step == RENEW_STAGE || step == RENEW_EVERYTHING) {
        secret->next = validity_from(world->now_ms, world->lifetimes.ca_ms, INT64_MAX);
        world->wanted.newest++;
    }
    if (step == RENEW_PROMOTE || step == RENEW_EVERYTHING) {
        secret->ca = secret->next;
        secret->next = (struct validity){0};
        world->ca = world->wanted.newest;
    }
    if (step == RENEW_PROMOTE || step == RENEW_EVERYTHING || step == RENEW_SERVING)
        secret->serving = validity_from(world->now_ms, world->lifetimes.serving_ms, secret->ca.until_ms);
    if (step == RENEW_RETIRE)
        world->wanted.oldest = world->ca;
    secret->has_previous = world->wanted.oldest < world->ca;
}

static int64_t observe(const struct world *world, struct replica *replica)
{
    int roles = world->wanted.oldest + world->ca + world->wanted.newest;
    if (roles != replica->roles)
        replica->trusted_since_ms = world->now_ms;
    replica->roles = roles;
    return world->now_ms - replica->trusted_since_ms;
}

static void look(struct world *world, struct replica *replica, uint64_t *seed)
{
    struct renewal_timing pace = renewal_timing(world->lifetimes);
    world->secret.trusted_ms = observe(world, replica);
    carry_out(world, renewal_decide(&world->secret, world->lifetimes, world->now_ms));
    if (world->stored.oldest != world->wanted.oldest || world->stored.newest != world->wanted.newest) {
        world->stored = world->wanted;
        if (world->loaded_ms <= world->now_ms)
            world->loaded_ms = world->now_ms + random_between(seed, 0, pace.overlap_ms - 1);
    }
    struct adoption_state given = {validity_covers(replica->serving, world->now_ms),
                                   world->ca <= replica->announced, observe(world, replica)};
    if (renewal_may_adopt(given, world->lifetimes)) {
        replica->serving = world->secret.serving;
        replica->ca = world->ca;
        replica->announced = world->wanted.newest;
    }
    bool stalls = random_between(seed, 0, 30) == 0;
    replica->due_ms = world->now_ms + (stalls ? random_between(seed, 0, pace.overlap_ms) : pace.check_ms);
}

static void what_any_replica_serves_is_always_valid_and_trusted(void **state)
{
    (void)state;
    for (uint64_t round = 1; round <= 100; round++) {
        uint64_t seed = round;
        int64_t serving_ms = random_between(&seed, SHORTEST_LIFETIME_MS, round % 2 ? 60 * SECOND : DAY / 20);
        struct world world = {{random_between(&seed, serving_ms, 5 * serving_ms), serving_ms},
                              NOW + random_between(&seed, 0, SECOND),
                              .wanted = {1, 0},
                              .loaded = {1, 1}};
        for (size_t i = 0; i < ROWS(world.replicas); i++)
            look(&world, &world.replicas[i], &seed);
        while (world.now_ms < NOW + 3 * world.lifetimes.ca_ms) {
            struct replica *next = world.replicas;
            for (size_t i = 0; i < ROWS(world.replicas); i++)
                next = world.replicas[i].due_ms < next->due_ms ? &world.replicas[i] : next;
            world.now_ms = next->due_ms;
            if (world.now_ms >= world.loaded_ms)
                world.loaded = world.stored;
            for (size_t i = 0; i < ROWS(world.replicas); i++) {
                assert_true(validity_covers(world.replicas[i].serving, world.now_ms));
                assert_in_range(world.replicas[i].ca, world.loaded.oldest, world.loaded.newest);
            }
            look(&world, next, &seed);
        }
        assert_in_range(world.ca, 6, 14); /* about three a lifetime */
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_situation_has_its_step),
        cmocka_unit_test(a_working_pair_is_left_only_for_a_trusted_one),
        cmocka_unit_test(what_any_replica_serves_is_always_valid_and_trusted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
