#include "server/audit/write_line.h"

#include "policy/base/timestamp.h"
#include "server/document/writer.h"

/* The API server goes on to quote the invalid value, or a difference of pod specs with their environment. */
static void write_error(struct writer *writer, const char *error)
{
    size_t length = strcspn(error, "\n");
    const char *quotation = strstr(error, ": Invalid value: ");
    if (quotation && quotation < error + length)
        length = (size_t)(quotation - error) + strlen(": Invalid value");
    CLEANUP(buffer_free) struct buffer kept = {0};
    buffer_append(&kept, error, length);
    write_string(writer, "error", buffer_text(&kept));
}

void write_line_write(struct buffer *out, const struct write_line *line)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_string(&writer, "schema", AUDIT_WRITE_SCHEMA);
    write_string(&writer, "time", timestamp_format_precise(line->time_ms).text);
    write_optional_string(&writer, "replica", line->replica);
    write_string(&writer, "action", line->action);
    write_string(&writer, "verb", line->verb);
    write_string(&writer, "kind", line->kind);
    write_string(&writer, "namespace", line->ns);
    write_string(&writer, "name", line->name);
    write_optional_string(&writer, "subresource", line->subresource);
    write_string(&writer, "reason", line->reason);
    write_bool(&writer, "dryRun", line->dry_run);
    write_string(&writer, "result", line->result);
    if (line->status)
        write_integer(&writer, "status", line->status);
    if (line->error)
        write_error(&writer, line->error);
    write_object_end(&writer);
    buffer_add(out, "\n");
}
