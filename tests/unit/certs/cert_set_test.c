#include "certs/cert_set.h"

#include <stdlib.h>
#include <string.h>

#include "certs/bundle.h"
#include "testing.h"

#define DAY INT64_C(86400000)
#define NOW (20000 * DAY)

static const char *const HOSTS[] = {"berth.berth-system.svc", "::1", "berth.example.com"};
static const struct cert_request ORDER = {{900 * DAY, 90 * DAY}, HOSTS, 2, NULL, NOW};

/* Takes steps as replicas would whose bundle has been trusted that long, and counts them. */
static int settle(struct cert_set *set, struct cert_request order, int64_t trusted_ms)
{
    for (int steps = 0;; steps++) {
        struct renewal_state given = cert_set_examine(set, &order);
        given.trusted_ms = trusted_ms;
        enum renewal_step step = renewal_decide(&given, order.lifetimes, order.now_ms);
        if (step == RENEW_NOTHING)
            return steps;
        assert_true(steps < 5);
        assert_null(cert_set_renew(set, step, &order));
    }
}

static bool trusts(const struct cert_set *set, const char *certificate)
{
    char *bundle = cert_set_bundle(set);
    bool trusted = bundle_signed(bundle, certificate);
    free(bundle);
    return trusted;
}

static void trust_overlaps_when_the_ca_changes(void **state)
{
    (void)state;
    struct cert_set set = {0};
    assert_int_equal(settle(&set, ORDER, 0), 1);
    struct cert_request later = ORDER;
    later.now_ms += 850 * DAY;
    assert_int_equal(settle(&set, later, 0), 2);
    assert_int_equal(cert_set_examine(&set, &later).serving.until_ms, NOW + 900 * DAY);
    char *old = strdup(set.serving.certificate), *staged = cert_set_bundle(&set);

    assert_int_equal(settle(&set, later, 60000), 1);
    char *promoted = cert_set_bundle(&set);
    assert_string_equal(promoted, staged);
    assert_true(bundle_signed(staged, set.serving.certificate) && trusts(&set, old));

    assert_int_equal(settle(&set, later, DAY), 1);
    assert_true(trusts(&set, set.serving.certificate) && !trusts(&set, old));
    free(old);
    free(staged);
    free(promoted);
    cert_set_free(&set);
}

static void a_new_start_keeps_what_clients_trust_unless_it_expired(void **state)
{
    (void)state;
    struct cert_set lost = {0};
    settle(&lost, ORDER, 0);
    for (int64_t days = 899; days <= 900; days++) {
        struct cert_set set = {0};
        settle(&set, (struct cert_request){ORDER.lifetimes, HOSTS, 1, lost.ca.certificate, NOW + days * DAY},
               0);
        assert_int_equal(trusts(&set, lost.serving.certificate), days < 900);
        cert_set_free(&set);
    }
    cert_set_free(&lost);
}

static void replicas_with_different_hosts_come_to_rest(void **state)
{
    (void)state;
    struct cert_set set = {0};
    struct cert_request other = {ORDER.lifetimes, &HOSTS[2], 1, NULL, NOW};
    settle(&set, ORDER, 0);
    assert_int_equal(settle(&set, other, 0), 1);
    assert_int_equal(settle(&set, ORDER, 0), 0);
    other.now_ms += 30 * DAY;
    assert_int_equal(settle(&set, other, 0), 1);
    assert_true(cert_set_examine(&set, &ORDER).lacks_host);
    cert_set_free(&set);
}

static void any_damage_is_repaired(void **state)
{
    (void)state;
    struct cert_set stranger = {0};
    settle(&stranger, ORDER, 0);
    const char *damage[] = {NULL,
                            "",
                            "-----BEGIN CERTIFICATE-----\nAAAA",
                            stranger.serving.certificate,
                            stranger.ca.certificate,
                            stranger.ca.key};
    for (uint64_t round = 1; round <= 15; round++) {
        uint64_t seed = round;
        struct cert_set set = {0};
        settle(&set, ORDER, 0);
        char **fields[] = {&set.ca.certificate,      &set.ca.key,      &set.next.certificate, &set.next.key,
                           &set.serving.certificate, &set.serving.key, &set.previous};
        for (int64_t left = random_between(&seed, 1, 3); left > 0; left--) {
            char **field = fields[random_between(&seed, 0, ROWS(fields) - 1)];
            const char *text = damage[random_between(&seed, 0, ROWS(damage) - 1)];
            free(*field);
            *field = text ? strdup(text) : NULL;
        }
        settle(&set, ORDER, 0);
        struct validity validity;
        assert_null(certs_inspect(&set.serving, &validity));
        char *bundle = cert_set_bundle(&set);
        assert_true(bundle_signed(bundle, set.serving.certificate));
        assert_null(strstr(bundle, "PRIVATE"));
        free(bundle);
        cert_set_free(&set);
    }
    cert_set_free(&stranger);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(trust_overlaps_when_the_ca_changes),
        cmocka_unit_test(a_new_start_keeps_what_clients_trust_unless_it_expired),
        cmocka_unit_test(replicas_with_different_hosts_come_to_rest),
        cmocka_unit_test(any_damage_is_repaired),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
