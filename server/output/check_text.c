/* What `berth check` shows to a person. */
#include "server/output/reporter.h"

static void add_notes(struct terminal *terminal, size_t indent, text_vector notes)
{
    FOR_EACH (note, notes) {
        terminal_move_to(terminal, indent);
        terminal_add(terminal, STYLE_YELLOW, "note: ");
        terminal_paragraph(terminal, STYLE_PLAIN, terminal->column, *note);
    }
}

static void add_finding(struct report_output *output, const struct finding *finding)
{
    struct terminal *terminal = &output->terminal;
    enum style style = verdict_style(finding->refused ? VERDICT_STALLS : finding->verdict);
    for (const char *line = finding_text(finding, terminal->arena); *line; style = STYLE_PLAIN) {
        size_t indent = strspn(line, " "), length = strcspn(line, "\n");
        terminal_move_to(terminal, indent);
        terminal_paragraph(terminal, style, indent + 2,
                           arena_text(terminal->arena, line + indent, length - indent));
        line += length + (line[length] == '\n');
    }
    add_notes(terminal, 2, finding->notes);
}

static void end(struct report_output *output)
{
    const struct report *report = &output->report;
    struct terminal *terminal = &output->terminal;
    struct arena *arena = terminal->arena;
    if (output->workloads == 0)
        terminal_paragraph(terminal, STYLE_PLAIN, 0,
                           "The input has no Deployment, StatefulSet, DaemonSet or Job that would run.");
    add_notes(terminal, 0, report->notes);
    FOR_EACH (reason, report->reasons)
        terminal_paragraph(terminal, STYLE_RED, 2, *reason);

    terminal_end_line(terminal);
    if (report->hook_order.count > 0)
        terminal_wrapf(terminal, STYLE_PLAIN, 2, "Hooks in order: %s",
                       arena_join(arena, text_list_of(report->hook_order), ", "));
    terminal_printf(terminal, STYLE_BOLD, "%s. ", check_conclusion(report));
    terminal_paragraph(terminal, STYLE_DIM, 0, check_footer(output));
}

const struct report_format CHECK_TEXT = {.add = add_finding, .end = end};
