#include "server/cache/intern_table.h"
#include "store_fixture.h"

static struct arena arena;
static struct error error;

/* The document and the scratch memory are gone on return, so whatever still points into them is caught. */
static enum store_result put(struct store *store, enum kind kind, const char *text)
{
    struct arena scratch = {0};
    enum store_result result = store_put(store, kind, store_document(&scratch, text), &scratch, &error);
    arena_free(&scratch);
    return result;
}

static const char *replica(const char *name, const char *node, const char *cpu)
{
    return arena_printf(&arena,
                        "{'metadata':{'name':'%s','labels':{'app':'api'}},'spec':{'nodeName':'%s','"
                        "containers':[{'resources':{'requests':{'cpu':'%s'}}}]}}",
                        name, node, cpu);
}

static void replicas_share_a_class_and_fill_their_node(void **state)
{
    (void)state;
    struct store *store = store_new();
    assert_int_equal(put(store, KIND_POD, replica("a", "n1", "100m")), STORE_OK);
    assert_int_equal(put(store, KIND_POD, replica("b", "n1", "0.1")), STORE_OK);
    assert_int_equal(put(store, KIND_POD, replica("huge", "n1", "8Ei")), STORE_OK);
    assert_int_equal(put(store, KIND_NODE, "{'metadata':{'name':'n1'},'status':{'allocatable':{'cpu':1}}}"),
                     STORE_OK);
    store_delete(store, KIND_POD, store_document(&arena, "{'metadata':{'name':'huge'}}"));
    store_delete(store, KIND_POD, store_document(&arena, "{}"));
    assert_int_equal(put(store, KIND_POD, replica("a", "n1", "lots")), STORE_MALFORMED);
    assert_contains(error.text, "Pod default/a: spec.containers[0].resources.requests.cpu");

    const struct cluster *cluster = store_read(store);
    const struct pod *a = cluster_find(cluster, KIND_POD, "default", "a");
    const struct pod *b = cluster_find(cluster, KIND_POD, "default", "b");
    assert_ptr_equal(a->pod_class, b->pod_class);
    assert_string_equal(label_value(a->pod_class->labels, "app"), "api");
    assert_int_equal(cluster_node(cluster, "n1")->free[RESOURCE_CPU], 800);
    store_release(store);
    store_free(store);
}

/* Equal objects have one address, so putting a slot's last text changes nothing if the view holds just that.
 */
static void assert_view_holds(struct store *store, const char *const *texts)
{
    size_t expected = 0, found = 0;
    uint64_t changes = store_changes(store, ~(kind_set)0);
    for (size_t slot = 0; slot < STORE_SLOTS; slot++) {
        if (!texts[slot])
            continue;
        assert_int_equal(put(store, slot_kind(slot), texts[slot]), STORE_OK);
        expected++;
    }
    assert_int_equal(store_changes(store, ~(kind_set)0), changes);
    const struct cluster *cluster = store_read(store);
    FOR_EACH_ENTRY (in_ns, &cluster->namespaces)
        for (enum kind kind = 0; kind < KIND_COUNT; kind++)
            found += cluster_objects(cluster, kind, in_ns->key)->count *
                     (KINDS[kind].namespaced == (*in_ns->key != 0));
    assert_int_equal(found, expected);
    store_release(store);
}

static void relist(struct store *store, enum kind kind, const char **texts, uint64_t *seed)
{
    int64_t percent_kept = random_between(seed, 0, 2) * 45;
    store_mark(store, kind);
    for (size_t slot = 0; slot < STORE_SLOTS; slot++) {
        if (slot_kind(slot) != kind || !texts[slot])
            continue;
        if (random_between(seed, 0, 99) < percent_kept)
            assert_int_equal(put(store, kind, texts[slot]), STORE_OK);
        else
            texts[slot] = NULL;
    }
    store_sweep(store, kind);
}

static void indexes_kept_by_events_equal_those_built_from_scratch(void **state)
{
    (void)state;
    for (uint64_t round = 0; round < 20; round++) {
        uint64_t seed = round;
        struct store *store = store_new();
        const char *texts[STORE_SLOTS] = {0};
        /* With few slots in play, namespaces often lose their last object. */
        int64_t last_slot = round % 2 ? STORE_SLOTS - 1 : 20;
        for (int step = 0; step < 600; step++) {
            size_t slot = (size_t)random_between(&seed, 0, last_slot);
            const char *text = slot_text(&arena, slot, &seed, 0);
            int64_t dice = random_between(&seed, 0, 99);
            if (dice < 75) {
                assert_int_equal(put(store, slot_kind(slot), texts[slot] = text), STORE_OK);
            } else if (dice < 98) {
                store_delete(store, slot_kind(slot), store_document(&arena, text));
                texts[slot] = NULL;
            } else {
                relist(store, slot_kind(slot), texts, &seed);
                assert_view_holds(store, texts);
            }
            const char *fault = index_fault(store_read(store));
            store_release(store);
            if (fault)
                fail_msg("seed %d, step %d: %s", (int)round, step, fault);
        }
        assert_view_holds(store, texts);
        store_free(store);
        arena_reset(&arena);
    }
}

static void the_intern_is_empty_once_all_is_released(void **state)
{
    (void)state;
    struct intern_table table = EMPTY_INTERN_TABLE;
    const struct object *objects[STORE_SLOTS] = {0};
    uint64_t seed = 1;
    for (size_t step = 0; step < 1000; step++) {
        size_t slot = step % STORE_SLOTS;
        const struct object *old = objects[slot];
        const struct json *document =
            store_document(&arena, slot_text(&arena, slot, &seed, (unsigned)step % 7));
        assert_int_equal(intern_decode(&table, slot_kind(slot), document, &arena, &objects[slot], &error),
                         STORE_OK);
        intern_release(&table, old);
        arena_reset(&arena);
    }
    const struct object *none;
    assert_int_equal(intern_decode(&table, KIND_POD, store_document(&arena, replica("new", "n9", "-1")),
                                   &arena, &none, &error),
                     STORE_MALFORMED);
    assert_true(table.count > STORE_SLOTS);
    for (size_t slot = 0; slot < STORE_SLOTS; slot++)
        intern_release(&table, objects[slot]);
    assert_int_equal(table.count, 0);
    intern_table_free(&table);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(replicas_share_a_class_and_fill_their_node),
        cmocka_unit_test(indexes_kept_by_events_equal_those_built_from_scratch),
        cmocka_unit_test(the_intern_is_empty_once_all_is_released),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
