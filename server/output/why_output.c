#include "server/output/why_output.h"

#include "server/codec/report.h"

enum { INDENT = 2 };

static const char *summary_of(const struct object *object, const struct why_answer *answer,
                              struct arena *arena)
{
    return arena_printf(arena, "%s %s/%s %s.", KINDS[object->kind].name, object->ns, object->name,
                        answer->state);
}

void why_write_text(struct terminal *terminal, const struct object *object, const struct why_answer *answer,
                    const char *source)
{
    terminal_paragraph(terminal, answer->running ? STYLE_GREEN : STYLE_RED, INDENT,
                       summary_of(object, answer, terminal->arena));
    text_vector fixes = {0};
    FOR_EACH (fix, answer->finding.fixes)
        APPEND(terminal->arena, fixes, fix->message);
    terminal_labelled_lines(terminal, INDENT, "why: ", "     ", answer->reasons);
    terminal_labelled_lines(terminal, INDENT, "fix: ", " or: ", fixes);
    terminal_labelled_lines(terminal, INDENT, "note: ", "note: ", answer->notes);
    terminal_end_line(terminal);
    terminal_wrapf(terminal, STYLE_DIM, 0, "Judged on %s.", source);
}

void why_write_json(struct terminal *terminal, const struct object *object, const struct why_answer *answer)
{
    struct writer writer = {.out = &terminal->text, .indented = true};
    write_object(&writer, NULL);
    write_string(&writer, "schema", "berth.why.v1");
    write_string(&writer, "kind", KINDS[object->kind].name);
    write_string(&writer, "namespace", object->ns);
    write_string(&writer, "name", object->name);
    write_bool(&writer, "ok", answer->running);
    write_string(&writer, "summary", summary_of(object, answer, terminal->arena));
    write_string(&writer, "cause", cause_name(answer->finding.cause));
    write_texts(&writer, "reasons", text_list_of(answer->reasons));
    report_write_fixes(&writer, &answer->finding);
    write_texts(&writer, "notes", text_list_of(answer->notes));
    write_object_end(&writer);
    buffer_add(&terminal->text, "\n");
}
