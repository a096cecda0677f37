#include "server/audit/outcome_line.h"

#include "policy/base/timestamp.h"
#include "server/audit/line.h"
#include "server/document/writer.h"

void outcome_line_write(struct buffer *out, const struct logbook_entry *entry, const char *replica)
{
    const struct course *course = entry->course;
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_string(&writer, "schema", AUDIT_OUTCOME_SCHEMA);
    write_string(&writer, "time", timestamp_format_precise(entry->time_ms).text);
    write_optional_string(&writer, "replica", replica);
    write_string(&writer, "kind", KINDS[course->kind].name);
    write_string(&writer, "namespace", course->ns);
    write_string(&writer, "name", course->name);
    write_string(&writer, "objectUid", course->uid);
    write_integer(&writer, "generation", course->generation);
    write_integer(&writer, "lastGeneration", course->last_generation);
    write_string(&writer, "template", template_tag_format(course->template).text);
    write_bool(&writer, "rescaled", course->rescaled);
    write_string(&writer, "outcome", outcome_name(entry->ruling.outcome));
    write_bool(&writer, "final", entry->ruling.final);
    if (entry->duration_ms >= 0)
        write_integer(&writer, "durationMs", entry->duration_ms);
    write_optional_string(&writer, "cause", entry->ruling.cause);
    write_optional_string(&writer, "explanation", entry->ruling.explanation);
    write_object_end(&writer);
    buffer_add(out, "\n");
}
