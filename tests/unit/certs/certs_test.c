#include "certs/certs.h"

#include "testing.h"

static const struct validity YEAR = {1800000000000, 1831536000000};
static const char *const HOSTS[] = {"berth.berth-system.svc", "127.0.0.1", "::1"};

static void a_serving_pair_matches_only_its_own_key(void **state)
{
    (void)state;
    struct pem_pair ca, serving;
    assert_null(certs_issue_ca(YEAR, &ca));
    assert_null(certs_issue_serving(&ca, HOSTS, ROWS(HOSTS), YEAR, &serving));
    struct validity validity = {0};
    assert_null(certs_inspect(&serving, &validity));
    assert_memory_equal(&validity, &YEAR, sizeof YEAR);

    char junk[] = "junk";
    assert_contains(certs_inspect(&(struct pem_pair){serving.certificate, ca.key}, &validity),
                    "does not belong");
    assert_contains(certs_inspect(&(struct pem_pair){junk, serving.key}, &validity), "certificate is not");
    assert_contains(certs_inspect(&(struct pem_pair){serving.certificate, junk}, &validity), "key is not");
    pem_pair_free(&ca);
    pem_pair_free(&serving);
}

static void a_host_must_be_one_name_or_address(void **state)
{
    (void)state;
    static const char *const BAD[] = {"", "a,DNS:b", "two words"};
    struct pem_pair ca, serving;
    assert_null(certs_issue_ca(YEAR, &ca));
    for (size_t i = 0; i < ROWS(BAD); i++)
        assert_contains(certs_issue_serving(&ca, &BAD[i], 1, YEAR, &serving), "neither a DNS name");
    assert_contains(certs_issue_serving(&ca, HOSTS, 0, YEAR, &serving), "needs a host");
    pem_pair_free(&ca);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_serving_pair_matches_only_its_own_key),
        cmocka_unit_test(a_host_must_be_one_name_or_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
