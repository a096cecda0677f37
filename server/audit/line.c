#include "server/audit/line.h"

#include <inttypes.h>
#include <stdio.h>

#include "policy/base/timestamp.h"
#include "server/codec/report.h"

struct tag_text template_tag_format(uint32_t tag)
{
    struct tag_text result;
    snprintf(result.text, sizeof result.text, "%08" PRIx32, tag);
    return result;
}

static void write_request(struct writer *writer, const struct review *review)
{
    write_string(writer, "uid", review->uid);
    write_string(writer, "user", review->user);
    write_string(writer, "operation", review->operation);
    write_string(writer, "kind", review->kind_name);
    write_string(writer, "namespace", review->ns);
    write_string(writer, "name", review->name);
    if (review->subresource[0])
        write_string(writer, "subresource", review->subresource);
    if (review->name_prefix[0])
        write_string(writer, "generateName", review->name_prefix);
    write_bool(writer, "dryRun", review->dry_run);
    if (review->object_uid[0])
        write_string(writer, "objectUid", review->object_uid);
}

void audit_line_write(struct buffer *out, const struct audit_line *line)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_string(&writer, "schema", AUDIT_SCHEMA);
    write_string(&writer, "time", timestamp_format_precise(line->time_ms).text);
    write_request(&writer, line->review);
    if (line->generation)
        write_integer(&writer, "generation", line->generation);
    write_optional_string(&writer, "template", line->template);
    write_optional_string(&writer, "change", line->change);
    write_string(&writer, "mode", line->mode);
    write_string(&writer, "verdict", line->verdict);
    write_optional_string(&writer, "forecast", forecast_name(line->finding->forecast));
    write_string(&writer, "decision", line->decision);
    write_bool(&writer, "allowed", line->allowed);
    write_bool(&writer, "wouldRefuse", line->would_refuse);
    write_optional_string(&writer, "rule", line->rule);
    write_optional_string(&writer, "overrideUntil", line->override_until);
    write_optional_string(&writer, "overrideReason", line->override_reason);
    write_optional_string(&writer, "stagger", line->stagger);
    write_optional_string(&writer, "staggerGroup", line->stagger_group);
    if (line->retry_after_seconds)
        write_integer(&writer, "retryAfterSeconds", line->retry_after_seconds);
    write_optional_string(&writer, "cause", cause_name(line->finding->cause));
    write_texts(&writer, "reasons", text_list_of(line->finding->reasons));
    write_texts(&writer, "notes", text_list_of(line->finding->notes));
    report_write_fixes(&writer, line->finding);
    if (line->evidence_dated)
        write_integer(&writer, "evidenceAgeMs", line->evidence_age_ms);
    write_integer(&writer, "durationUs", line->duration_us);
    write_object_end(&writer);
    buffer_add(out, "\n");
}
