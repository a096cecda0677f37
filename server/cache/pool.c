#include "server/cache/pool.h"

#include <stdlib.h>

#include "policy/base/hash.h"
#include "server/codec/decode.h"

enum { FIRST_BUCKETS = 256, BLOBS_PER_BUCKET = 2, FIRST_HELD = 128, LARGEST_BLOB = 1 << 30 };

/* Unless they are text, the bytes are whole words, and a trailer follows them. */
struct blob {
    struct blob *next;
    uint32_t references;
    uint32_t size : 31, is_text : 1;
    _Alignas(void *) unsigned char bytes[];
};

struct trailer {
    struct pool_note note;
    unsigned char children[]; /* one bit for each word: whether it points at another blob */
};

/*
 * One object's decoding, under the pool's lock. It holds a reference to each blob that it has handed out,
 * which is also how it knows which words of a later part are pointers to blobs.
 */
struct session {
    struct keeper keeper;
    struct pool *pool;
    struct arena *scratch;
    const void **held; /* a hash set */
    size_t held_count, held_capacity;
    bool out_of_memory;
    enum kind kind;
    const struct json *document;
    const struct object *object;
    struct error *error;
};

static struct blob *blob_of(const void *kept)
{
    return (struct blob *)((const char *)kept - offsetof(struct blob, bytes));
}

static struct trailer *trailer_of(const struct blob *blob)
{
    return (struct trailer *)(blob->bytes + blob->size);
}

struct pool_note *pool_note(const void *kept)
{
    return &trailer_of(blob_of(kept))->note;
}

static size_t word_count(size_t size, bool is_text)
{
    return is_text ? 0 : size / sizeof(void *);
}

static size_t mask_size(size_t words)
{
    return (words + 7) / 8;
}

static size_t blob_size(size_t size, bool is_text)
{
    return sizeof(struct blob) + size +
           (is_text ? 0 : sizeof(struct trailer) + mask_size(word_count(size, false)));
}

static const void *word_at(const unsigned char *bytes, size_t index)
{
    const void *word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
}

static struct blob *child_at(const struct blob *blob, size_t index)
{
    return trailer_of(blob)->children[index / 8] >> index % 8 & 1 ? blob_of(word_at(blob->bytes, index))
                                                                  : NULL;
}

static struct blob **bucket_of(const struct pool *pool, const void *bytes, size_t size)
{
    return &pool->buckets[hash_bytes(0, bytes, size) & (pool->capacity - 1)];
}

static void release(struct pool *pool, struct blob *blob)
{
    if (--blob->references > 0)
        return;
    struct blob **link = bucket_of(pool, blob->bytes, blob->size);
    while (*link != blob)
        link = &(*link)->next;
    *link = blob->next;
    pool->count--;
    for (size_t i = 0; i < word_count(blob->size, blob->is_text); i++) {
        struct blob *child = child_at(blob, i);
        if (child)
            release(pool, child);
    }
    cells_return(&pool->cells, blob, blob_size(blob->size, blob->is_text));
}

static void link_blob(struct pool *pool, struct blob *blob)
{
    struct blob **bucket = bucket_of(pool, blob->bytes, blob->size);
    blob->next = *bucket;
    *bucket = blob;
}

static bool reserve_bucket(struct pool *pool)
{
    if (pool->count < BLOBS_PER_BUCKET * pool->capacity)
        return true;
    size_t old_capacity = pool->capacity, capacity = old_capacity ? 2 * old_capacity : FIRST_BUCKETS;
    struct blob **old = pool->buckets, **buckets = calloc(capacity, sizeof *buckets);
    if (!buckets)
        return false;
    pool->buckets = buckets;
    pool->capacity = capacity;
    for (size_t i = 0; old && i < old_capacity; i++) {
        while (old[i]) {
            struct blob *blob = old[i];
            old[i] = blob->next;
            link_blob(pool, blob);
        }
    }
    free(old);
    return true;
}

/* A new blob starts without references. NULL when memory runs out. */
static struct blob *intern(struct pool *pool, const void *bytes, size_t size, bool is_text,
                           const unsigned char *mask)
{
    size_t words = word_count(size, is_text);
    for (struct blob *blob = pool->buckets ? *bucket_of(pool, bytes, size) : NULL; blob; blob = blob->next)
        if (blob->size == size && blob->is_text == is_text && memcmp(blob->bytes, bytes, size) == 0 &&
            (is_text || memcmp(trailer_of(blob)->children, mask, mask_size(words)) == 0))
            return blob;
    struct blob *blob = size < LARGEST_BLOB && reserve_bucket(pool)
                            ? cells_take(&pool->cells, blob_size(size, is_text))
                            : NULL;
    if (!blob)
        return NULL;
    *blob = (struct blob){.size = size & (LARGEST_BLOB - 1U), .is_text = is_text};
    memcpy(blob->bytes, bytes, size);
    if (!is_text) {
        trailer_of(blob)->note = (struct pool_note){0};
        memcpy(trailer_of(blob)->children, mask, mask_size(words));
    }
    for (size_t i = 0; i < words; i++) {
        struct blob *child = child_at(blob, i);
        if (child)
            child->references++;
    }
    link_blob(pool, blob);
    pool->count++;
    return blob;
}

static const void **held_place(const void **held, size_t capacity, const void *kept)
{
    size_t at = (size_t)((uintptr_t)kept * 0x9e3779b97f4a7c15U >> 32) & (capacity - 1);
    while (held[at] && held[at] != kept)
        at = (at + 1) & (capacity - 1);
    return &held[at];
}

static void reserve_held(struct session *session)
{
    if (2 * session->held_count < session->held_capacity)
        return;
    size_t capacity = session->held ? 4 * session->held_capacity : FIRST_HELD;
    const void **held = NEW_ARRAY(session->scratch, const void *, capacity);
    for (size_t i = 0; session->held && i < session->held_capacity; i++)
        if (session->held[i])
            *held_place(held, capacity, session->held[i]) = session->held[i];
    session->held = held;
    session->held_capacity = capacity;
}

static const unsigned char *find_children(struct session *session, const unsigned char *bytes, size_t words)
{
    unsigned char *mask = arena_alloc(session->scratch, mask_size(words), 1);
    for (size_t i = 0; i < words; i++) {
        const void *word = word_at(bytes, i);
        if (word && *held_place(session->held, session->held_capacity, word))
            mask[i / 8] |= (unsigned char)(1U << i % 8);
    }
    return mask;
}

static const void *keep(struct keeper *keeper, const void *bytes, size_t size, bool is_text)
{
    struct session *session = (struct session *)keeper;
    if (session->out_of_memory)
        return bytes;
    /* Whatever may unwind comes before the blob is made, so that none is left without a holder. */
    reserve_held(session);
    const unsigned char *mask = is_text ? NULL : find_children(session, bytes, word_count(size, is_text));
    struct blob *blob = intern(session->pool, bytes, size, is_text, mask);
    if (!blob) {
        session->out_of_memory = true;
        return bytes;
    }
    const void **place = held_place(session->held, session->held_capacity, blob->bytes);
    if (!*place) {
        *place = blob->bytes;
        session->held_count++;
        blob->references++;
    }
    return blob->bytes;
}

static void decode(void *context)
{
    struct session *session = context;
    session->object = decode_kept_object(session->scratch, &session->keeper, session->kind, session->document,
                                         STORE_DEFAULT_NS, session->error);
}

enum store_result pool_decode(struct pool *pool, enum kind kind, const struct json *document,
                              struct arena *scratch, const struct object **object, struct error *error)
{
    struct session session = {{keep}, pool, scratch, .kind = kind, .document = document, .error = error};
    pthread_mutex_lock(&pool->lock);
    bool finished = arena_attempt(scratch, decode, &session), had_memory = finished && !session.out_of_memory;
    *object = had_memory ? session.object : NULL;
    if (*object)
        blob_of(*object)->references++;
    for (size_t i = 0; i < session.held_capacity; i++)
        if (session.held[i])
            release(pool, blob_of(session.held[i]));
    pthread_mutex_unlock(&pool->lock);
    /* That is the object's own fault: reading it again would never help. */
    if (!finished && scratch->at_limit) {
        struct object named = decode_name(kind, document, STORE_DEFAULT_NS);
        error_set(error, "%s %.63s%s%.100s is too large for the memory allowed", KINDS[kind].name, named.ns,
                  *named.ns ? "/" : "", named.name ? named.name : "without a name");
        return STORE_MALFORMED;
    }
    if (!had_memory) {
        error_set(error, "out of memory while decoding a %s", KINDS[kind].name);
        return STORE_NO_MEMORY;
    }
    return *object ? STORE_OK : STORE_MALFORMED;
}

void pool_retain(struct pool *pool, const struct object *object)
{
    if (!object)
        return;
    pthread_mutex_lock(&pool->lock);
    blob_of(object)->references++;
    pthread_mutex_unlock(&pool->lock);
}

void pool_release(struct pool *pool, const struct object *object)
{
    if (!object)
        return;
    pthread_mutex_lock(&pool->lock);
    release(pool, blob_of(object));
    pthread_mutex_unlock(&pool->lock);
}

void pool_free(struct pool *pool)
{
    if (pool->count == 0)
        cells_free(&pool->cells);
    free(pool->buckets);
    pthread_mutex_destroy(&pool->lock);
}
