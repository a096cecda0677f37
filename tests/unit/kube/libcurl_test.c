/* A libcurl with another TLS library, which the two functions below stand in for. No call gets as far as a
 * socket. */
#define CURL_DISABLE_TYPECHECK
#include "server/kube/transfer.h"
#include "testing.h"

CURLcode(curl_easy_setopt)(CURL *curl, CURLoption option, ...)
{
    (void)curl;
    return option == CURLOPT_CAINFO_BLOB ? CURLE_NOT_BUILT_IN : CURLE_OK;
}

curl_version_info_data *curl_version_info(CURLversion age)
{
    (void)age;
    static curl_version_info_data library = {.version = "7.88.1", .ssl_version = "GnuTLS/3.7.9"};
    return &library;
}

static void assert_call_fails(const struct credentials *credentials, const char *words)
{
    struct access access = {0};
    struct endpoint endpoint = {.access = &access, .base = "https://127.0.0.1:1", .secure = true};
    struct kube_connection *connection = connection_new();
    struct kube_response response = {0};
    struct error error;
    assert_false(transfer(connection, &endpoint, credentials, &(struct kube_request){.path = "/"}, 1,
                          &response, &error));
    assert_contains(error.text, "libcurl 7.88.1 with GnuTLS/3.7.9 does not support");
    assert_contains(error.text, words);
    connection_free(connection);
}

static void what_it_cannot_take_from_memory_is_named(void **state)
{
    (void)state;
    CLEANUP(buffer_free) struct buffer pem = {0};
    buffer_add(&pem, "PEM");
    assert_call_fails(&(struct credentials){.ca = pem}, "CURLOPT_CAINFO_BLOB");
    assert_call_fails(&(struct credentials){.certificate = pem, .key = pem},
                      "client certificates from memory");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(what_it_cannot_take_from_memory_is_named)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
