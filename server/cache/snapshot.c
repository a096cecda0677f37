#include "server/cache/snapshot.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/cache/listing.h"
#include "server/cache/progress.h"
#include "server/cache/snapshot_redact.h"
#include "server/records/nodes_record.h"

struct saving {
    FILE *output;
    FILE *held; /* a kind's items wait here until its list is whole, since it may have to start again */
    const char *nodes_record;
    struct buffer text, unreadable, read;
    struct progress progress;
    enum kind kind;
    size_t items;
};

static bool write_failure(struct error *error)
{
    return error_set(error, "cannot write the snapshot: %s", strerror(errno));
}

static bool hold_failure(struct error *error)
{
    return error_set(error, "cannot use a temporary file for the snapshot: %s", strerror(errno));
}

/* In memory where no folder is writable, as in Berth's own pod. */
static FILE *open_held(void)
{
    FILE *file = tmpfile();
    return file ? file : fdopen(memfd_create("snapshot", MFD_CLOEXEC), "w+");
}

static bool emit(struct saving *saving, FILE *file, struct error *error)
{
    if (saving->text.failed || saving->unreadable.failed || saving->read.failed)
        return error_set(error, "out of memory");
    bool ok = fputs(buffer_text(&saving->text), file) >= 0 ||
              (file == saving->held ? hold_failure(error) : write_failure(error));
    buffer_clear(&saving->text);
    return ok;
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
    return emit(saving, saving->held, error);
}

static bool empty_held(struct saving *saving, struct error *error)
{
    return (fseek(saving->held, 0, SEEK_SET) == 0 && ftruncate(fileno(saving->held), 0) == 0) ||
           hold_failure(error);
}

static bool pass_on_held(struct saving *saving, struct error *error)
{
    if (fseek(saving->held, 0, SEEK_SET) != 0)
        return hold_failure(error);
    char bytes[BUFSIZ];
    while (!feof(saving->held)) {
        size_t length = fread(bytes, 1, sizeof bytes, saving->held);
        if (ferror(saving->held))
            return hold_failure(error);
        if (fwrite(bytes, 1, length, saving->output) != length)
            return write_failure(error);
    }
    return true;
}

static bool save_kind(struct saving *saving, struct kube *kube, enum kind kind, struct error *error)
{
    saving->kind = kind;
    struct collection collection = {.kube = kube, .kind = &KINDS[kind], .take = take, .context = saving};
    size_t items_before = saving->items;
    enum listing listing;
    int attempts = 0;
    do {
        if (!empty_held(saving, error))
            return false;
        listing = list_kind(&collection, error);
        if (listing == LISTED || listing == LISTING_ABSENT)
            buffer_printf(&saving->read, "%s%s", saving->read.length ? "," : "", KINDS[kind].name);
        if (listing == LISTED)
            return pass_on_held(saving, error);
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
    write_object(&writer, "annotations");
    write_string(&writer, SNAPSHOT_SCHEMA_KEY, SNAPSHOT_SCHEMA);
    write_string(&writer, SNAPSHOT_TIME_KEY, timestamp_format(started_ms).text);
    write_optional_string(&writer, NODES_RECORD_KEY, saving->nodes_record);
    write_string(&writer, SNAPSHOT_KINDS_KEY, buffer_text(&saving->read));
    if (saving->unreadable.length)
        write_string(&writer, SNAPSHOT_UNREADABLE_KEY, buffer_text(&saving->unreadable));
    write_object_end(&writer);
    write_object_end(&writer);
    buffer_add(&saving->text, "}\n");
    return emit(saving, saving->output, error) && (fflush(saving->output) == 0 || write_failure(error));
}

bool snapshot_write(struct kube *kube, const char *nodes_record, FILE *output, struct error *error)
{
    struct saving saving = {.output = output, .held = open_held(), .nodes_record = nodes_record};
    if (!saving.held)
        return hold_failure(error);
    if (!isatty(fileno(output)))
        saving.progress = progress_start();
    int64_t started_ms = clock_now_ms();
    buffer_add(&saving.text, "{\"apiVersion\":\"v1\",\"kind\":\"List\",\"items\":[");
    bool ok = emit(&saving, output, error);
    for (enum kind kind = 0; ok && kind < KIND_COUNT; kind++)
        ok = save_kind(&saving, kube, kind, error);
    progress_clear(&saving.progress);
    ok = ok && finish(&saving, started_ms, error);
    fclose(saving.held);
    buffer_free(&saving.text);
    buffer_free(&saving.unreadable);
    buffer_free(&saving.read);
    return ok;
}
