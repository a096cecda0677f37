#include "server/cache/snapshot.h"

#include <errno.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/base/spill.h"
#include "server/cache/listing.h"
#include "server/cache/progress.h"
#include "server/cache/server_version.h"
#include "server/cache/snapshot_redact.h"
#include "server/document/string_object.h"
#include "server/records/nodes_record.h"

struct saving {
    FILE *output;
    struct spill
        held; /* a kind's items wait here until its list is whole, since it may have to start again */
    const char *nodes_record;
    char version[32]; /* empty if the API server did not say */
    struct buffer text, unreadable, read;
    struct progress progress;
    enum kind kind;
    size_t items;
};

static bool emit(struct saving *saving, const char *bytes, size_t length, struct error *error)
{
    return (fwrite(bytes, 1, length, saving->output) == length && fflush(saving->output) == 0) ||
           error_set(error, "cannot write the snapshot: %s", strerror(errno));
}

/* One item a line, for grep and diff. */
static bool take(void *context, enum event_type type, const struct json *object, struct arena *scratch,
                 struct error *error)
{
    (void)type, (void)scratch;
    struct saving *saving = context;
    progress_count(&saving->progress);
    if (!snapshot_includes(saving->kind, object))
        return true;
    buffer_add(&saving->text, saving->items++ ? ",\n" : "\n");
    snapshot_redact(&(struct writer){.out = &saving->text}, saving->kind, object);
    spill_append(&saving->held, saving->text.bytes, saving->text.length);
    bool ok = !saving->text.failed && !spill_failed(&saving->held);
    buffer_clear(&saving->text);
    return ok || error_set(error, "out of memory");
}

static bool emit_held(struct saving *saving, struct error *error)
{
    char bytes[64 << 10];
    for (uint64_t at = 0, end = spill_length(&saving->held); at < end; at += sizeof bytes) {
        size_t length = end - at < sizeof bytes ? end - at : sizeof bytes;
        spill_read(&saving->held, at, bytes, length);
        if (spill_failed(&saving->held))
            return error_set(error, SPILL_FAILURE);
        if (!emit(saving, bytes, length, error))
            return false;
    }
    return true;
}

static bool save_kind(struct saving *saving, struct kube *kube, enum kind kind, struct error *error)
{
    saving->kind = kind;
    struct collection collection = {.kube = kube, .kind = &KINDS[kind], .take = take, .context = saving};
    size_t items_before = saving->items;
    enum list_result listing;
    int attempts = 0;
    do {
        spill_free(&saving->held);
        saving->held.quiet = true; /* Berth's own pod has no writable folder */
        listing = list_kind(&collection, error);
        if (listing == LISTED || listing == LISTING_ABSENT)
            buffer_printf(&saving->read, "%s%s", saving->read.length ? "," : "", KINDS[kind].name);
        if (listing == LISTED)
            return emit_held(saving, error);
        saving->items = items_before;
    } while (listing_starts_again(listing, &collection, &attempts));
    if (listing != LISTING_UNREADABLE || kind_is_essential(kind))
        return listing == LISTING_ABSENT;
    progress_clear(&saving->progress);
    log_write(LOG_WARNING, "%s", error->text);
    buffer_printf(&saving->unreadable, "%s%s", saving->unreadable.length ? "," : "", KINDS[kind].name);
    return true;
}

/* The metadata comes last, when the unreadable kinds are known. */
static bool finish(struct saving *saving, int64_t started_ms, struct error *error)
{
    struct writer writer = {.out = &saving->text};
    buffer_add(&saving->text, "\n],");
    write_object(&writer, "metadata");
    struct time_text taken = timestamp_format(started_ms);
    WRITE_STRINGS(&writer, "annotations", {SNAPSHOT_SCHEMA_KEY, SNAPSHOT_SCHEMA},
                  {SNAPSHOT_TIME_KEY, taken.text}, {NODES_RECORD_KEY, saving->nodes_record},
                  {SNAPSHOT_VERSION_KEY, *saving->version ? saving->version : NULL},
                  {SNAPSHOT_KINDS_KEY, buffer_text(&saving->read)},
                  {SNAPSHOT_UNREADABLE_KEY, saving->unreadable.bytes});
    write_object_end(&writer);
    buffer_add(&saving->text, "}\n");
    if (saving->text.failed || saving->unreadable.failed || saving->read.failed)
        return error_set(error, "out of memory");
    return emit(saving, saving->text.bytes, saving->text.length, error);
}

bool snapshot_write(struct kube *kube, const char *nodes_record, FILE *output, struct error *error)
{
    struct saving saving = {.output = output, .nodes_record = nodes_record};
    if (!isatty(fileno(output)))
        saving.progress = progress_start();
    int64_t started_ms = clock_now_ms();
    static const char START[] = "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[";
    bool ok = emit(&saving, START, strlen(START), error);
    for (enum kind kind = 0; ok && kind < KIND_COUNT; kind++)
        ok = save_kind(&saving, kube, kind, error);
    progress_clear(&saving.progress);
    struct kubernetes_version version = ok ? server_version(kube, NULL) : (struct kubernetes_version){0};
    if (version.minor)
        snprintf(saving.version, sizeof saving.version, "v1.%d.%d", version.minor, version.patch);
    ok = ok && finish(&saving, started_ms, error);
    spill_free(&saving.held);
    buffer_free(&saving.text);
    buffer_free(&saving.unreadable);
    buffer_free(&saving.read);
    return ok;
}

struct kubectl_command snapshot_kubectl_command(void)
{
    CLEANUP(buffer_free) struct buffer kinds = {0};
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (!KINDS[kind].optional && !KINDS[kind].only_name)
            buffer_printf(&kinds, "%s%s", kinds.length ? "," : "", KINDS[kind].plural);
    struct kubectl_command command;
    snprintf(command.text, sizeof command.text, "kubectl get %s -A -o json", buffer_text(&kinds));
    return command;
}
