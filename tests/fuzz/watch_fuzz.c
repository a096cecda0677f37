/*
 * Answers of the API server: the pages of a list, then a watch. However they are cut, the same events and the
 * same error come out. The store's indexes stay true, and are empty once everything is deleted.
 */
#include "fuzz.h"
#include "server/cache/store.h"
#include "server/codec/decode.h"
#include "server/document/writer.h"
#include "server/kube/collection.h"

FUZZ_WITH_JSON_MUTATOR

/* It stands in for the client. */
struct kube {
    text_list answers;
    size_t answered, piece_bytes;
    struct store *store; /* optional */
    struct buffer seen;
};

/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
bool __wrap_kube_call(struct kube *kube, const struct kube_request *request, struct kube_response *response,
                      struct error *error)
{
    REQUIRE(!strpbrk(request->path, " \r\n#"));
    if (kube->answered == kube->answers.count)
        return error_set(error, "no answer");
    response->status = 200;
    const char *answer = kube->answers.items[kube->answered++];
    for (size_t left = strlen(answer), length; left > 0; left -= length, answer += length) {
        length = left < kube->piece_bytes ? left : kube->piece_bytes;
        if (!request->receive(request->context, answer, length, error))
            return false;
    }
    return true;
}

/* One stream carries every kind here, so that pods meet their nodes and owners. */
static bool take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                 struct error *error)
{
    struct kube *kube = context;
    buffer_printf(&kube->seen, "\n%d ", type);
    write_json(&(struct writer){.out = &kube->seen}, NULL, json_get(object, "metadata"));
    enum kind kind = decode_kind(object) == KIND_OTHER ? KIND_POD : decode_kind(object);
    if (kube->store && type == EVENT_DELETE)
        store_delete(kube->store, kind, object);
    if (kube->store && type == EVENT_PUT)
        REQUIRE(store_put(kube->store, kind, object, scratch, error) != STORE_NO_MEMORY);
    return true;
}

static void follow(struct kube *kube)
{
    struct collection collection = {.kube = kube, .kind = &KINDS[KIND_POD], .take = take, .context = kube};
    struct error error;
    if (kube->answers.count > 1 && !kube_list(&collection, &error)) {
        REQUIRE(!*collection.version);
        buffer_add(&kube->seen, error.text);
    }
    if (!kube_watch(&collection, 1, &error))
        buffer_add(&kube->seen, error.text);
    buffer_printf(&kube->seen, "\n%s %d", collection.version, collection.status);
}

static void check_indexes(const struct cluster *cluster)
{
    size_t bound = 0;
    FOR_EACH_ENTRY (in_ns, &cluster->namespaces)
        FOR_EACH_ENTRY (entry, cluster_objects(cluster, KIND_POD, in_ns->key)) {
            const struct pod *pod = entry->value;
            bound += pod->node_name && !pod_finished(pod);
        }
    FOR_EACH_ENTRY (entry, &cluster->node_states) {
        const struct node_state *state = entry->value;
        __int128 memory = state->node ? state->node->allocatable.core[RESOURCE_MEMORY] : 0;
        FOR_EACH (pod, state->pods)
            memory -= (*pod)->pod_class->spec->request.core[RESOURCE_MEMORY];
        REQUIRE(state->free[RESOURCE_MEMORY] == saturate(memory));
        REQUIRE(!state->node || cluster->nodes.items[state->index] == state);
        bound -= state->pods.count;
    }
    REQUIRE(bound == 0);
}

static void check_store(struct store *store)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++) {
        if (kind <= KIND_POD) {
            check_indexes(store_read(store));
            store_release(store);
        }
        store_mark(store, kind);
        store_sweep(store, kind);
    }
    const struct cluster *left = store_read(store);
    REQUIRE(!left->namespaces.count && !left->node_states.count && !left->nodes.count &&
            !left->pending.count && !left->repelling.count && !left->with_host_ports.count &&
            !left->unfinished.count);
    store_release(store);
}

void fuzz_one(const char *input, size_t length, struct arena *arena)
{
    text_list answers = fuzz_parts(arena, input);
    struct kube whole = {answers, .piece_bytes = SIZE_MAX, .store = store_new()};
    struct kube cut = {answers, .piece_bytes = 1 + fuzz_digest(input, length) % 16};
    follow(&whole);
    follow(&cut);
    REQUIRE(text_equal(buffer_text(&whole.seen), buffer_text(&cut.seen)));
    check_store(whole.store);
    store_free(whole.store);
    buffer_free(&whole.seen);
    buffer_free(&cut.seen);
}
