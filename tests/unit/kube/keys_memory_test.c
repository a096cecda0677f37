/* Looks for a private key in every block that is freed. */
#include "testing.h"

#include <malloc.h>

#include "server/base/base64.h"
#include "server/kube/client.h"

static const char KEY[] = "-----BEGIN PRIVATE KEY-----";
static int freed_copies;

/* An arena poisons the bytes that it has not handed out, and those must be read too. */
__attribute__((no_sanitize_address)) static bool starts_with_key(const volatile char *bytes)
{
    size_t length = 0;
    while (KEY[length] && bytes[length] == KEY[length])
        length++;
    return !KEY[length];
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void __real_free(void *memory);

/* Zeroed, so that no copy is left over from an earlier test. */
void *__wrap_malloc(size_t size)
{
    void *memory = __real_malloc(size);
    return memory ? memset(memory, 0, malloc_usable_size(memory)) : NULL;
}

void *__wrap_calloc(size_t count, size_t size)
{
    return __real_calloc(count, size);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return __real_realloc(memory, size);
}

void __wrap_free(void *memory)
{
    size_t size = malloc_usable_size(memory);
    for (size_t at = 0; at + sizeof KEY <= size; at++)
        freed_copies += starts_with_key((char *)memory + at);
    __real_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void a_secret_arena_wipes_what_it_rewinds_resets_and_frees(void **state)
{
    (void)state;
    for (int secret = 1; secret >= 0; secret--) {
        freed_copies = 0;
        struct arena arena = {.secret = secret};
        const char *before_mark = arena_copy(&arena, KEY);
        struct arena_mark mark = arena_mark(&arena);
        const char *after_mark = arena_copy(&arena, KEY);
        memcpy(arena_alloc(&arena, 1, 1 << 20), KEY, sizeof KEY);
        arena_rewind(&arena, mark);
        assert_true(starts_with_key(before_mark));
        assert_int_equal(starts_with_key(after_mark), !secret);
        assert_int_equal(freed_copies, secret ? 0 : 1);

        arena_reset(&arena);
        assert_int_equal(starts_with_key(before_mark), !secret);
        arena_copy(&arena, KEY);
        arena_free(&arena);
        assert_int_equal(freed_copies, secret ? 0 : 3);
    }
}

static void a_closed_client_leaves_no_copy_of_its_key(void **state)
{
    (void)state;
    CLEANUP(arena_free) struct arena arena = {0};
    const char *encoded = base64_encode(&arena, KEY);
    struct test_path path = test_text_file(
        "config", arena_printf(&arena,
                               "contexts: [{name: c, context: {cluster: k, user: u}}]\n"
                               "clusters: [{name: k, cluster: {server: 'https://127.0.0.1:1'}}]\n"
                               "users: [{name: u, user: {client-certificate-data: %s, client-key-data: %s}}]",
                               encoded, encoded));
    freed_copies = 0;
    struct error error;
    struct kube *kube = kube_open(path.text, "c", &error);
    assert_non_null(kube);
    kube_close(kube);
    assert_int_equal(freed_copies, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_secret_arena_wipes_what_it_rewinds_resets_and_frees),
        cmocka_unit_test(a_closed_client_leaves_no_copy_of_its_key),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
