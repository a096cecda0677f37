#include "server/kube/collection.h"

#include <inttypes.h>
#include <stdio.h>

#include "server/base/clock.h"
#include "server/document/json_stream.h"
#include "server/kube/backoff.h"

#define PAGE_SIZE "500"
#define WATCH_GRACE_MS (5 * SECOND_MS)
#define LONGEST_PAGE_PAUSE_MS (2 * SECOND_MS)
enum { THROTTLED_ATTEMPTS = 10, FAILED_ATTEMPTS = 3 };

struct collection_reader {
    struct collection *collection;
    struct json_stream stream;
    struct arena item_arena, document_arena;
    struct buffer next_page; /* the continue token */
    bool page_ended;
    bool invalid; /* the stream had something that could not be taken in */
};

static void reader_free(struct collection_reader *reader)
{
    arena_free(&reader->item_arena);
    arena_free(&reader->document_arena);
    buffer_free(&reader->next_page);
}

static void start_path(struct buffer *path, const struct collection *collection)
{
    const struct kind_info *kind = collection->kind;
    const struct object *selected = kind->only_name ? kube_selected_object(collection->kube, kind) : NULL;
    kube_path(path, kind, selected ? selected->ns : collection->ns, NULL);
    if (collection->labels)
        kube_query(path, "labelSelector", collection->labels);
    if (collection->fields)
        kube_query(path, "fieldSelector", collection->fields);
    if (!kind->only_name)
        return;
    /* This selector is what lets a role with resourceNames list and watch. */
    char selector[320];
    snprintf(selector, sizeof selector, "metadata.name=%s", selected ? selected->name : kind->only_name);
    kube_query(path, "fieldSelector", selector);
}

static bool receive(void *context, const char *bytes, size_t length, struct error *error)
{
    struct collection_reader *reader = context;
    reader->invalid = !json_stream_feed(&reader->stream, bytes, length, NULL, error);
    return !reader->invalid;
}

static bool fetch(struct collection_reader *reader, struct stream_sink sink, const struct buffer *path,
                  int64_t timeout_ms, struct error *error)
{
    struct collection *collection = reader->collection;
    collection->status = 0;
    collection->retry_after_ms = 0;
    if (path->failed)
        return error_set(error, "out of memory");
    sink.context = reader;
    sink.item_arena = &reader->item_arena;
    sink.document_arena = &reader->document_arena;
    reader->stream = (struct json_stream){.sink = &sink, .position = FIRST_POSITION};
    struct kube_request request = {.path = buffer_text(path),
                                   .timeout_ms = timeout_ms,
                                   .cancel = collection->cancel,
                                   .receive = receive,
                                   .context = reader};
    CLEANUP(kube_response_free) struct kube_response response = {0};
    bool ok =
        kube_call(collection->kube, &request, &response, error) && json_stream_end(&reader->stream, error);
    json_stream_free(&reader->stream);
    reader->stream.sink = NULL;
    if (response.status >= 300) {
        collection->status = response.status;
        collection->retry_after_ms = response.retry_after_ms;
    }
    return ok;
}

static bool note_version(struct collection *collection, const struct json *object, struct error *error)
{
    const char *version = json_string_at(object, "metadata.resourceVersion");
    if (!version || !*version || strlen(version) >= sizeof collection->version)
        return error_set(error, "the answer has no usable resourceVersion");
    memcpy(collection->version, version, strlen(version) + 1);
    return true;
}

static bool on_item(void *context, const struct json *item, const struct json *head, size_t line,
                    struct error *error)
{
    (void)head, (void)line;
    struct collection_reader *reader = context;
    struct collection *collection = reader->collection;
    bool ok = json_string_at(item, "metadata.name")
                  ? collection->take(collection->context, EVENT_PUT, item, &reader->item_arena, error)
                  : error_set(error, "the answer has an item without a name");
    arena_reset(&reader->item_arena);
    return ok;
}

/* Checks the kind, since taking another answer for an empty list would empty the cache. */
static bool on_page(void *context, const struct json *list, size_t line, struct error *error)
{
    (void)line;
    struct collection_reader *reader = context;
    const char *name = reader->collection->kind->name, *kind = json_get_string(list, "kind");
    if (reader->page_ended || !text_starts_with(kind, name) || !text_equal(kind + strlen(name), "List") ||
        json_first(json_get(list, "items")))
        return error_set(error, "the answer is not a %sList", name);
    const char *token = json_string_at(list, "metadata.continue");
    if (token && *token && text_equal(token, buffer_text(&reader->next_page)))
        return error_set(error, "the answer's next page is the same page");
    buffer_clear(&reader->next_page);
    buffer_add(&reader->next_page, token ? token : "");
    reader->page_ended = true;
    bool ok = reader->next_page.failed ? error_set(error, "out of memory")
                                       : note_version(reader->collection, list, error);
    arena_reset(&reader->document_arena);
    return ok;
}

static bool may_retry(const struct collection *collection, unsigned failures)
{
    unsigned attempts = collection->status == KUBE_TOO_MANY_REQUESTS ? THROTTLED_ATTEMPTS
                        : collection->status >= KUBE_SERVER_ERROR    ? FAILED_ATTEMPTS
                                                                     : 1;
    return !collection->timeout_ms && failures + 1 < attempts &&
           !cancel_wait(collection->cancel,
                        backoff_ms(failures, LONGEST_PAGE_PAUSE_MS, collection->retry_after_ms));
}

static bool read_page(struct collection_reader *reader, int64_t timeout_ms, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    start_path(&path, reader->collection);
    kube_query(&path, "limit", PAGE_SIZE);
    if (reader->next_page.length)
        kube_query(&path, "continue", buffer_text(&reader->next_page));
    reader->page_ended = false;
    struct stream_sink sink = {.item = on_item, .document = on_page};
    for (unsigned failures = 0; !fetch(reader, sink, &path, timeout_ms, error); failures++)
        if (!may_retry(reader->collection, failures))
            return false;
    return reader->page_ended || error_set(error, "the answer is empty");
}

bool kube_list(struct collection *collection, struct error *error)
{
    CLEANUP(reader_free)
    struct collection_reader reader = {
        .collection = collection, .item_arena = OBJECT_ARENA, .document_arena = OBJECT_ARENA};
    int64_t deadline_ms = clock_monotonic_ms() + collection->timeout_ms;
    do {
        if (!read_page(&reader, collection->timeout_ms ? max64(deadline_ms - clock_monotonic_ms(), 1) : 0,
                       error)) {
            collection->version[0] = '\0';
            return error_prefix(error, "cannot list %s", collection->kind->plural);
        }
    } while (reader.next_page.length);
    return true;
}

static bool take_error(struct collection *collection, const struct json *status, struct error *error)
{
    int64_t code, seconds;
    if (json_integer(json_get(status, "code"), &code) && code > 0 && code < 1000)
        collection->status = (int)code;
    if (json_integer(json_at(status, "details.retryAfterSeconds"), &seconds))
        collection->retry_after_ms = saturating_multiply(seconds, SECOND_MS);
    const char *message = json_get_string(status, "message");
    return error_set(error, "%s (code %d)", message ? message : "an error", collection->status);
}

static bool take_event(struct collection_reader *reader, const struct json *event, struct error *error)
{
    struct collection *collection = reader->collection;
    const char *name = json_get_string(event, "type");
    const struct json *object = json_get(event, "object");
    if (text_equal(name, "ERROR"))
        return take_error(collection, object, error);
    bool put = text_equal(name, "MODIFIED") || text_equal(name, "ADDED");
    enum event_type type = put ? EVENT_PUT : text_equal(name, "DELETED") ? EVENT_DELETE : EVENT_BOOKMARK;
    if (type == EVENT_BOOKMARK ? !text_equal(name, "BOOKMARK") : !json_string_at(object, "metadata.name"))
        return error_set(error, "the answer is not a watch event");
    return note_version(collection, object, error) &&
           collection->take(collection->context, type, object, &reader->document_arena, error);
}

static bool on_event(void *context, const struct json *event, size_t line, struct error *error)
{
    (void)line;
    struct collection_reader *reader = context;
    bool ok = take_event(reader, event, error);
    arena_reset(&reader->document_arena);
    return ok;
}

/* A lost connection or a busy server loses no event. Whatever else went wrong may have. */
static bool can_resume(const struct collection_reader *reader)
{
    int status = reader->collection->status;
    if (status == KUBE_TOO_MANY_REQUESTS)
        return true;
    return !reader->invalid && (status == 0 || status == KUBE_UNAUTHORIZED ||
                                (status >= KUBE_SERVER_ERROR && status != KUBE_GATEWAY_TIMEOUT));
}

bool kube_watch(struct collection *collection, int64_t seconds, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    start_path(&path, collection);
    kube_query(&path, "resourceVersion", collection->version);
    buffer_printf(&path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64, seconds);
    CLEANUP(reader_free)
    struct collection_reader reader = {.collection = collection, .document_arena = OBJECT_ARENA};
    if (fetch(&reader, (struct stream_sink){.document = on_event}, &path,
              seconds * SECOND_MS + WATCH_GRACE_MS, error))
        return true;
    if (!can_resume(&reader))
        collection->version[0] = '\0';
    return error_prefix(error, "cannot watch %s", collection->kind->plural);
}
