/* What the client makes of its settings. No test here sends a request. */
#include "testing.h"

#include <stdlib.h>

#include "server/kube/access.h"
#include "server/kube/backoff.h"
#include "server/kube/client.h"

#define CONTEXT "current-context: c\ncontexts: [{name: c, context: {cluster: k, user: u}}]\n"
#define SERVER "server: 'https://127.0.0.1:1'"

static int clear_environment(void **state)
{
    (void)state;
    return unsetenv("KUBECONFIG") || unsetenv("KUBERNETES_SERVICE_HOST") ||
           setenv("HOME", test_path("home").text, 1);
}

static void the_first_definition_wins_and_paths_follow_their_file(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct test_path first = test_text_file("one/config", CONTEXT "users: [{name: u, user: {tokenFile: t}}]");
    struct test_path second = test_text_file(
        "two/config", "current-context: d\nusers: [{name: u, user: {token: late}}]\n"
                      "contexts: [{name: d, context: {cluster: k, namespace: shop}}]\n"
                      "clusters: [{name: k, cluster: {" SERVER ", certificate-authority: ca.crt}}]");
    setenv("KUBECONFIG", arena_printf(&arena, "%s::%s:%s", test_path("gone").text, first.text, second.text),
           1);
    struct access access;
    struct error error;
    assert_true(access_find(&arena, NULL, NULL, &access, &error));
    assert_null(access.token.text);
    assert_null(access.ns);
    assert_string_equal(access.token.file, test_path("one/t").text);
    assert_string_equal(access.ca.file, test_path("two/ca.crt").text);
    assert_true(access_find(&arena, NULL, "d", &access, &error));
    assert_string_equal(access.ns, "shop");
    assert_false(access_find(&arena, first.text, NULL, &access, &error));
    assert_contains(error.text, "one/config: there is no cluster named \"k\"");
}

static void without_a_kubeconfig_only_a_pod_has_a_cluster(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    struct access access;
    struct error error;
    assert_false(access_find(&arena, NULL, NULL, &access, &error));
    assert_contains(error.text, "no cluster to read");
    setenv("KUBERNETES_SERVICE_HOST", "::1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "1", 1);
    setenv("BERTH_SERVICE_ACCOUNT_DIR", test_path("account").text, 1);
    test_text_file("account/namespace", "ops\n");
    assert_true(access_find(&arena, NULL, NULL, &access, &error));
    assert_string_equal(access.server, "https://[::1]:1");
    assert_string_equal(access.ns, "ops");
    assert_false(access_find(&arena, NULL, "production", &access, &error));
    assert_contains(error.text, "there is no context named \"production\"");
    assert_false(access_find(&arena, test_text_file("empty", "").text, NULL, &access, &error));
    assert_contains(error.text, "no current-context");
}

static void a_bad_kubeconfig_is_explained(void **state)
{
    (void)state;
    static const struct {
        const char *cluster, *user, *message;
    } rows[] = {
        {"", "", "cluster \"k\": it has no server"},
        {"server: 'file:///x'", "", "is not an http or https URL"},
        {SERVER ", certificate-authority-data: '!!'", "", "certificate-authority-data is not PEM in base64"},
        {SERVER ", certificate-authority: a, insecure-skip-tls-verify: true", "", "it has both"},
        {SERVER ", certificate-authority: gone.crt", "", "gone.crt: No such file or directory"},
        {SERVER ", tls-server-name: 'a/b'", "", "is not a host name"},
        {SERVER, "client-key: k", "user \"u\": it needs both"},
        {SERVER, "token: \"a\\r\\nX-Other: b\"", "the token has a control character"},
        {SERVER, "as: \"a\\nb\"", "a name to impersonate has a control character"},
        {SERVER, "auth-provider: {name: gcp}", "auth-provider is not supported"},
        {SERVER, "exec: {}", "exec has no command"},
        {SERVER, "exec: {command: a, apiVersion: v0}", "exec.apiVersion is \"v0\""},
    };
    for (size_t i = 0; i < ROWS(rows); i++) {
        CLEANUP(arena_free) struct arena arena = {0};
        struct error error;
        const char *text = arena_printf(
            &arena, CONTEXT "clusters: [{name: k, cluster: {%s}}]\nusers: [{name: u, user: {%s}}]",
            rows[i].cluster, rows[i].user);
        assert_null(kube_open(test_text_file("config", text).text, NULL, &error));
        assert_contains(error.text, rows[i].message);
    }
}

static void names_stay_text_in_a_path(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer path = {0};
    kube_path(&path, &KINDS[KIND_DEPLOYMENT], "..", "a.b/c?d");
    kube_query(&path, "x", "1&y=2");
    kube_query(&path, "z", "");
    assert_string_equal(buffer_text(&path),
                        "/apis/apps/v1/namespaces/%2E%2E/deployments/a.b%2Fc%3Fd?x=1%26y%3D2&z=");
}

static void pauses_grow_to_a_ceiling_but_honour_the_server(void **state)
{
    (void)state;
    assert_in_range(backoff_ms(0, 10000, 0), 100, 200);
    assert_in_range(backoff_ms(3, 10000, 0), 800, 1600);
    assert_in_range(backoff_ms(4000000000U, 10000, 0), 5000, 10000);
    assert_int_equal(backoff_ms(0, 10000, 20000), 20000);
    assert_int_equal(backoff_ms(0, 10000, INT64_MAX), 60000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_first_definition_wins_and_paths_follow_their_file, clear_environment),
        cmocka_unit_test_setup(without_a_kubeconfig_only_a_pod_has_a_cluster, clear_environment),
        cmocka_unit_test(a_bad_kubeconfig_is_explained),
        cmocka_unit_test(names_stay_text_in_a_path),
        cmocka_unit_test(pauses_grow_to_a_ceiling_but_honour_the_server),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
