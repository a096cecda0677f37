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

struct reading {
    struct collection *collection;
    struct json_stream stream;
    struct arena item_arena, document_arena;
    struct buffer next_page; /* the continue token */
    bool page_ended;
    bool spoiled; /* the stream had something that could not be taken in */
};

static void reading_free(struct reading *reading)
{
    arena_free(&reading->item_arena);
    arena_free(&reading->document_arena);
    buffer_free(&reading->next_page);
}

static void start_path(struct buffer *path, const struct collection *collection)
{
    const struct kind_info *kind = collection->kind;
    kube_path(path, kind, kind->only_ns ? kind->only_ns : collection->ns, NULL);
    if (collection->labels)
        kube_query(path, "labelSelector", collection->labels);
    if (collection->fields)
        kube_query(path, "fieldSelector", collection->fields);
    if (!kind->only_name)
        return;
    /* This selector is what lets a role with resourceNames list and watch. */
    char selector[320];
    snprintf(selector, sizeof selector, "metadata.name=%s", kind->only_name);
    kube_query(path, "fieldSelector", selector);
}

static bool receive(void *context, const char *bytes, size_t length, struct error *error)
{
    struct reading *reading = context;
    reading->spoiled = !json_stream_feed(&reading->stream, bytes, length, NULL, error);
    return !reading->spoiled;
}

static bool fetch(struct reading *reading, struct stream_sink sink, const struct buffer *path,
                  int64_t timeout_ms, struct error *error)
{
    struct collection *collection = reading->collection;
    collection->status = 0;
    collection->retry_after_ms = 0;
    if (path->failed)
        return error_set(error, "out of memory");
    sink.context = reading;
    sink.item_arena = &reading->item_arena;
    sink.document_arena = &reading->document_arena;
    reading->stream = (struct json_stream){.sink = &sink, .position = FIRST_POSITION};
    struct kube_request request = {.path = buffer_text(path),
                                   .timeout_ms = timeout_ms,
                                   .cancel = collection->cancel,
                                   .receive = receive,
                                   .context = reading};
    CLEANUP(kube_response_free) struct kube_response response = {0};
    bool ok =
        kube_call(collection->kube, &request, &response, error) && json_stream_end(&reading->stream, error);
    json_stream_free(&reading->stream);
    reading->stream.sink = NULL;
    if (response.status >= 300) {
        collection->status = response.status;
        collection->retry_after_ms = response.retry_after_ms;
    }
    return ok;
}

static bool note_version(struct collection *collection, const struct json *object, struct error *error)
{
    const char *version = json_string(json_at(object, "metadata.resourceVersion"));
    if (!version || !*version || strlen(version) >= sizeof collection->version)
        return error_set(error, "the answer has no usable resourceVersion");
    memcpy(collection->version, version, strlen(version) + 1);
    return true;
}

static bool on_item(void *context, const struct json *item, const struct json *head, size_t line,
                    struct error *error)
{
    (void)head, (void)line;
    struct reading *reading = context;
    struct collection *collection = reading->collection;
    bool ok = json_string(json_at(item, "metadata.name"))
                  ? collection->take(collection->context, EVENT_PUT, item, &reading->item_arena, error)
                  : error_set(error, "the answer has an item without a name");
    arena_reset(&reading->item_arena);
    return ok;
}

/* Anything else must not pass for an empty list, which would empty the cache. */
static bool on_page(void *context, const struct json *list, size_t line, struct error *error)
{
    (void)line;
    struct reading *reading = context;
    const char *name = reading->collection->kind->name, *kind = json_string(json_get(list, "kind"));
    if (reading->page_ended || !text_starts_with(kind, name) || !text_equal(kind + strlen(name), "List") ||
        json_first(json_get(list, "items")))
        return error_set(error, "the answer is not a %sList", name);
    const char *token = json_string(json_at(list, "metadata.continue"));
    if (token && *token && text_equal(token, buffer_text(&reading->next_page)))
        return error_set(error, "the answer's next page is the same page");
    buffer_clear(&reading->next_page);
    buffer_add(&reading->next_page, token ? token : "");
    reading->page_ended = true;
    bool ok = reading->next_page.failed ? error_set(error, "out of memory")
                                        : note_version(reading->collection, list, error);
    arena_reset(&reading->document_arena);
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

static bool read_page(struct reading *reading, int64_t timeout_ms, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    start_path(&path, reading->collection);
    kube_query(&path, "limit", PAGE_SIZE);
    if (reading->next_page.length)
        kube_query(&path, "continue", buffer_text(&reading->next_page));
    reading->page_ended = false;
    struct stream_sink sink = {.item = on_item, .document = on_page};
    for (unsigned failures = 0; !fetch(reading, sink, &path, timeout_ms, error); failures++)
        if (!may_retry(reading->collection, failures))
            return false;
    return reading->page_ended || error_set(error, "the answer is empty");
}

bool kube_list(struct collection *collection, struct error *error)
{
    CLEANUP(reading_free)
    struct reading reading = {
        .collection = collection, .item_arena = OBJECT_ARENA, .document_arena = OBJECT_ARENA};
    int64_t deadline_ms = clock_monotonic_ms() + collection->timeout_ms;
    do {
        if (!read_page(&reading, collection->timeout_ms ? max64(deadline_ms - clock_monotonic_ms(), 1) : 0,
                       error)) {
            collection->version[0] = '\0';
            return error_prefix(error, "cannot list %s", collection->kind->plural);
        }
    } while (reading.next_page.length);
    return true;
}

static bool take_error(struct collection *collection, const struct json *status, struct error *error)
{
    int64_t code, seconds;
    if (json_integer(json_get(status, "code"), &code) && code > 0 && code < 1000)
        collection->status = (int)code;
    if (json_integer(json_at(status, "details.retryAfterSeconds"), &seconds))
        collection->retry_after_ms = saturating_multiply(seconds, SECOND_MS);
    const char *message = json_string(json_get(status, "message"));
    return error_set(error, "%s (code %d)", message ? message : "an error", collection->status);
}

static bool take_event(struct reading *reading, const struct json *event, struct error *error)
{
    static const struct {
        const char *name;
        enum event_type type;
    } TYPES[] = {{"MODIFIED", EVENT_PUT},
                 {"ADDED", EVENT_PUT},
                 {"DELETED", EVENT_DELETE},
                 {"BOOKMARK", EVENT_BOOKMARK}};
    struct collection *collection = reading->collection;
    const char *name = json_string(json_get(event, "type"));
    const struct json *object = json_get(event, "object");
    if (text_equal(name, "ERROR"))
        return take_error(collection, object, error);
    for (size_t i = 0; i < COUNT_OF(TYPES); i++)
        if (text_equal(name, TYPES[i].name) &&
            (TYPES[i].type == EVENT_BOOKMARK || json_string(json_at(object, "metadata.name"))))
            return note_version(collection, object, error) &&
                   collection->take(collection->context, TYPES[i].type, object, &reading->document_arena,
                                    error);
    return error_set(error, "the answer is not a watch event");
}

static bool on_event(void *context, const struct json *event, size_t line, struct error *error)
{
    (void)line;
    struct reading *reading = context;
    bool ok = take_event(reading, event, error);
    arena_reset(&reading->document_arena);
    return ok;
}

/* A lost connection or a busy server loses no event. Whatever else went wrong may have. */
static bool can_resume(const struct reading *reading)
{
    int status = reading->collection->status;
    if (status == KUBE_TOO_MANY_REQUESTS)
        return true;
    return !reading->spoiled && (status == 0 || status == KUBE_UNAUTHORIZED ||
                                 (status >= KUBE_SERVER_ERROR && status != KUBE_GATEWAY_TIMEOUT));
}

bool kube_watch(struct collection *collection, int64_t seconds, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    start_path(&path, collection);
    kube_query(&path, "resourceVersion", collection->version);
    buffer_printf(&path, "&watch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64, seconds);
    CLEANUP(reading_free) struct reading reading = {.collection = collection, .document_arena = OBJECT_ARENA};
    if (fetch(&reading, (struct stream_sink){.document = on_event}, &path,
              seconds * SECOND_MS + WATCH_GRACE_MS, error))
        return true;
    if (!can_resume(&reading))
        collection->version[0] = '\0';
    return error_prefix(error, "cannot watch %s", collection->kind->plural);
}
