#include <malloc.h>

#include "store_fixture.h"

static int64_t allocations_left = -1, live_blocks, live_bytes;

static bool refuses(void)
{
    return allocations_left >= 0 && allocations_left-- == 0;
}

static void *counted(void *memory, int64_t sign)
{
    if (memory) {
        live_blocks += sign;
        live_bytes += sign * (int64_t)malloc_usable_size(memory);
    }
    return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *memory, size_t size);
void __real_free(void *memory);

void *__wrap_malloc(size_t size)
{
    return refuses() ? NULL : counted(__real_malloc(size), 1);
}

void *__wrap_calloc(size_t count, size_t size)
{
    return refuses() ? NULL : counted(__real_calloc(count, size), 1);
}

void *__wrap_realloc(void *memory, size_t size)
{
    return refuses() ? NULL : counted(__real_realloc(counted(memory, -1), size), 1);
}

void __wrap_free(void *memory)
{
    __real_free(counted(memory, -1));
}
/* NOLINTEND(bugprone-reserved-identifier) */

static uint64_t sum_of_objects(const struct cluster *cluster)
{
    uint64_t sum = 0;
    FOR_EACH_ENTRY (in_ns, &cluster->namespaces)
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            FOR_EACH_ENTRY (entry, &((const struct namespace_index *)in_ns->value)->objects[kind])
                sum += (uintptr_t)entry->value;
    return sum;
}

static uint64_t checked_view(struct store *store)
{
    const struct cluster *cluster = store_read(store);
    const char *fault = index_fault(cluster);
    uint64_t sum = sum_of_objects(cluster);
    store_release(store);
    if (fault)
        fail_msg("%s", fault);
    return sum;
}

static void a_failed_allocation_changes_nothing(void **state)
{
    (void)state;
    int64_t blocks_before = live_blocks, failures = 0;
    struct store *store = store_new();
    struct arena arena = {0};
    uint64_t seed = 7;
    for (size_t step = 0; step < 400; step++) {
        size_t slot = (size_t)random_between(&seed, 0, STORE_SLOTS - 1);
        const struct json *document = store_document(&arena, slot_text(&arena, slot, &seed, 0));
        uint64_t before = checked_view(store);
        /* Room that a failed try reserved stays, so each count is tried twice to reach every allocation. */
        for (int64_t try = 0;; try++, failures++) {
            struct arena scratch = {0};
            struct error error;
            allocations_left = try / 2;
            enum store_result result = store_put(store, slot_kind(slot), document, &scratch, &error);
            allocations_left = -1;
            arena_free(&scratch);
            if (result == STORE_OK)
                break;
            assert_int_equal(result, STORE_NO_MEMORY);
            assert_contains(error.text, "out of memory");
            assert_true(checked_view(store) == before);
        }
        arena_reset(&arena);
    }
    assert_true(failures > 1000);
    arena_free(&arena);
    store_free(store);
    assert_int_equal(live_blocks, blocks_before);
}

static void running_out_midway_leaves_nothing_behind(void **state)
{
    (void)state;
    struct arena arena = {0};
    text_vector labels = {0};
    for (int i = 0; i < 2000; i++)
        APPEND(&arena, labels, arena_printf(&arena, "'key-%d':'value-%d'", i, i));
    const struct json *document =
        store_document(&arena, arena_printf(&arena, "{'metadata':{'name':'n1','labels':{%s}}}",
                                            arena_join(&arena, text_list_of(labels), ",")));
    int64_t blocks_before = live_blocks;
    struct store *store = store_new();
    struct arena scratch = {.limit = 64 << 10};
    struct error error;
    assert_int_equal(store_put(store, KIND_NODE, document, &scratch, &error), STORE_MALFORMED);
    assert_contains(error.text, "Node n1 is too large");
    arena_free(&scratch);
    /* So many new texts also make the intern table itself run out midway. */
    scratch.limit = 0;
    enum store_result result = STORE_NO_MEMORY;
    for (int64_t allowed = 0; result == STORE_NO_MEMORY; allowed++) {
        store_free(store);
        assert_int_equal(live_blocks, blocks_before);
        store = store_new();
        allocations_left = allowed;
        result = store_put(store, KIND_NODE, document, &scratch, &error);
        allocations_left = -1;
        arena_free(&scratch);
    }
    assert_int_equal(result, STORE_OK);
    store_free(store);
    assert_int_equal(live_blocks, blocks_before);
    arena_free(&arena);
}

static void replacing_every_object_does_not_grow(void **state)
{
    (void)state;
    struct store *store = store_new();
    struct arena arena = {0};
    struct error error;
    int64_t settled = 0;
    for (unsigned generation = 100; generation < 250; generation++) {
        uint64_t seed = 3, old_seed = 3;
        for (size_t slot = 0; slot < STORE_SLOTS; slot++) {
            const struct json *document = store_document(&arena, slot_text(&arena, slot, &seed, generation));
            assert_int_equal(store_put(store, slot_kind(slot), document, &arena, &error), STORE_OK);
            store_delete(store, slot_kind(slot),
                         store_document(&arena, slot_text(&arena, slot, &old_seed, generation - 1)));
        }
        arena_free(&arena);
        if (generation == 102)
            settled = live_bytes;
    }
    /* The allocator may hand out a little more than was asked. */
    assert_in_range(live_bytes, 1, settled + settled / 20);
    store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_failed_allocation_changes_nothing),
        cmocka_unit_test(running_out_midway_leaves_nothing_behind),
        cmocka_unit_test(replacing_every_object_does_not_grow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
