#include "server/controller/event.h"

#include <inttypes.h>

#include "policy/base/hash.h"
#include "server/base/clock.h"
#include "server/document/writer.h"

static const struct kind_info EVENT_KIND = {"Event", "v1", "events", .namespaced = true};

static void write_event(struct buffer *out, const struct event *event, const char *name)
{
    struct time_text now = timestamp_format(clock_now_ms());
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_object(&writer, "metadata");
    write_string(&writer, "generateName", name);
    write_object_end(&writer);
    write_object(&writer, "involvedObject");
    write_string(&writer, "apiVersion", event->kind->api_version);
    write_string(&writer, "kind", event->kind->name);
    write_optional_string(&writer, "namespace", event->ns);
    write_string(&writer, "name", event->name);
    write_optional_string(&writer, "uid", event->uid);
    write_object_end(&writer);
    write_string(&writer, "type", event->warning ? "Warning" : "Normal");
    write_string(&writer, "reason", event->reason);
    write_string(&writer, "message", event->message);
    write_object(&writer, "source");
    write_string(&writer, "component", "berth");
    write_object_end(&writer);
    write_string(&writer, "firstTimestamp", now.text);
    write_string(&writer, "lastTimestamp", now.text);
    write_integer(&writer, "count", 1);
    write_object_end(&writer);
}

enum write_result event_emit(struct pass *pass, const struct event *event)
{
    CLEANUP(buffer_free) struct buffer name = {0}, words = {0}, identity = {0}, body = {0};
    buffer_printf(&name, "%s-", event->name);
    buffer_printf(&words, "%s %s: %s: %s", event->kind->name, event->name, event->reason, event->message);
    buffer_printf(&identity, "%" PRIx64, hash_text(hash_text(0, event->uid), buffer_text(&words)));
    write_event(&body, event, buffer_text(&name));
    if (name.failed || words.failed || identity.failed)
        return write_lacks_memory(pass);
    struct write write = {.action = "event",
                          .reason = buffer_text(&words),
                          .method = WRITE_CREATE,
                          .kind = &EVENT_KIND,
                          .ns = event->ns && *event->ns ? event->ns : "default",
                          .name = event->name,
                          .body = &body,
                          .once_in_ms = event->once_in_ms,
                          .identity = buffer_text(&identity)};
    return write_send(pass, &write);
}
