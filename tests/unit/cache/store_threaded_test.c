#include <pthread.h>

#include "store_fixture.h"

struct worker {
    pthread_t thread;
    struct store *store;
    uint64_t seed;
    const char *fault;
};

static void *write_events(void *context)
{
    struct worker *worker = context;
    struct arena arena = {0};
    struct error error;
    for (int step = 0; step < 1500; step++) {
        size_t slot = (size_t)random_between(&worker->seed, 0, STORE_SLOTS - 1);
        const struct json *document = store_document(&arena, slot_text(&arena, slot, &worker->seed, 0));
        if (step % 300 == 100)
            store_mark(worker->store, slot_kind(slot));
        else if (step % 100 == 99)
            store_sweep(worker->store, slot_kind(slot));
        else if (step % 4 == 0)
            store_delete(worker->store, slot_kind(slot), document);
        else if (store_put(worker->store, slot_kind(slot), document, &arena, &error) != STORE_OK)
            worker->fault = "a put failed";
        arena_reset(&arena);
    }
    arena_free(&arena);
    return NULL;
}

static void *read_views(void *context)
{
    struct worker *worker = context;
    for (size_t step = 0; step < 300 && !worker->fault; step++) {
        worker->fault = index_fault(store_read(worker->store));
        store_release(worker->store);
    }
    return NULL;
}

static void readers_never_see_half_a_change(void **state)
{
    (void)state;
    struct store *store = store_new();
    struct worker workers[5];
    for (size_t i = 0; i < ROWS(workers); i++) {
        workers[i] = (struct worker){.store = store, .seed = i};
        assert_int_equal(
            pthread_create(&workers[i].thread, NULL, i % 2 ? read_views : write_events, &workers[i]), 0);
    }
    for (size_t i = 0; i < ROWS(workers); i++)
        pthread_join(workers[i].thread, NULL);
    for (size_t i = 0; i < ROWS(workers); i++)
        if (workers[i].fault)
            fail_msg("%s", workers[i].fault);
    const char *fault = index_fault(store_read(store));
    store_release(store);
    assert_null(fault);
    store_free(store);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(readers_never_see_half_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
