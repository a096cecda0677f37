/* `berth check`: judges manifests, or what Helm would apply, as one release. */
#include "server/cli/helm_flags.h"
#include "server/cli/source.h"
#include "server/helm/render.h"
#include "server/output/terminal.h"

/* Nobody's API request waits for this answer, so the search may go further than in a review. */
enum { BUDGET_FACTOR = 10, BUDGETS_FOR_A_RELEASE = 2, SIMULATION_BYTES = 96 << 20 };

struct check {
    struct invocation *invocation;
    struct source *source;
    struct manifests manifests;
    struct release release;
    struct report report;
};

static bool load_files(struct check *check, struct error *error)
{
    const struct arguments *arguments = &check->invocation->arguments;
    text_list paths = text_list_of(arguments->values[FLAG_FILENAME]);
    if (paths.count == 0)
        return error_set(error, "check needs -f FILE or --helm (see `berth check --help`)");
    if (text_listed(paths, "-") && text_equal(flag_text(arguments, FLAG_SNAPSHOT), "-"))
        return error_set(error, "-f and --snapshot cannot both read standard input");
    if (!source_open_flags(check->source, arguments, error))
        return false;

    const char *ns = flag_text(arguments, FLAG_NAMESPACE);
    check->manifests.default_ns = ns ? ns : source_namespace(check->source);
    FOR_EACH (path, paths) {
        size_t before = check->manifests.documents;
        if (!manifests_read(&check->manifests, *path, error))
            return false;
        /* A failed `helm template` in a pipe must not pass, even beside other files. */
        if (text_equal(*path, "-") && check->manifests.documents == before)
            return error_set(error, "standard input is empty: it holds no Kubernetes object");
    }
    if (check->manifests.documents == 0)
        return error_set(error, "%s: the input is empty: it holds no Kubernetes object",
                         arena_join(check->invocation->arena, paths, ", "));
    return source_read(check->source, &check->invocation->config, error);
}

static bool load_helm(struct check *check, struct error *error)
{
    struct invocation *invocation = check->invocation;
    struct arena *arena = invocation->arena;
    if (flag_given(&invocation->arguments, FLAG_FILENAME))
        return error_set(error, "use -f or --helm, not both (Helm's own -f goes after --)");
    const char *snapshot = flag_text(&invocation->arguments, FLAG_SNAPSHOT);
    struct helm_arguments helm;
    if (!helm_command_read(arena, &invocation->arguments, &helm, error) ||
        !source_open(check->source, snapshot, helm.kubeconfig, helm.context, error) ||
        !source_read(check->source, &invocation->config, error))
        return false;
    if (!helm.ns)
        helm.ns = source_namespace(check->source);
    check->manifests.default_ns = helm.ns;
    if (!helm_render(&helm, check->source->view.evidence.cluster, !snapshot, &check->manifests,
                     &check->release, error))
        return false;

    check->report.operation = check->release.operation == RELEASE_UPGRADE ? "upgrade" : "install";
    if (invocation->config.strict.require_atomic && !helm.atomic)
        APPEND(arena, check->report.reasons,
               "strict.requireAtomic is on: add --atomic (Helm 3) or --rollback-on-failure (Helm 4)");
    return true;
}

static enum exit_status print_json(const struct check *check, const struct release_findings *judged,
                                   enum exit_status status)
{
    CLEANUP(buffer_free) struct buffer out = {0};
    struct writer writer = {.out = &out, .indented = true};
    report_begin(&writer);
    FOR_EACH (finding, judged->findings)
        report_add(&writer, finding);
    report_end(&writer, &check->report);
    return output_print(&out, status);
}

static void add_notes(struct terminal *terminal, size_t indent, text_vector notes)
{
    FOR_EACH (note, notes) {
        terminal_move_to(terminal, indent);
        terminal_add(terminal, STYLE_YELLOW, "note: ");
        terminal_paragraph(terminal, STYLE_PLAIN, terminal->column, *note);
    }
}

static void add_finding(struct terminal *terminal, const struct finding *finding)
{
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

static const char *conclusion(const struct report *report)
{
    if (report->verdict == VERDICT_UNKNOWN)
        return "No usable evidence";
    if (report->verdict == VERDICT_STALLS)
        return "Would stall";
    if (!report->ok)
        return "Refused by a strict switch";
    return report->verdict == VERDICT_AT_RISK ? "Go ahead, at risk" : "Go ahead";
}

static enum exit_status print_text(const struct check *check, const struct release_findings *judged,
                                   enum exit_status status)
{
    const struct report *report = &check->report;
    struct arena *arena = check->invocation->arena;
    CLEANUP(terminal_free) struct terminal terminal = terminal_open(arena);
    FOR_EACH (finding, judged->findings)
        add_finding(&terminal, finding);
    if (judged->findings.count == 0)
        terminal_paragraph(&terminal, STYLE_PLAIN, 0,
                           "The input has no Deployment, StatefulSet or Job that would run.");
    add_notes(&terminal, 0, report->notes);
    FOR_EACH (reason, report->reasons)
        terminal_paragraph(&terminal, STYLE_RED, 2, *reason);

    terminal_end_line(&terminal);
    if (report->hook_order.count > 0)
        terminal_paragraph(&terminal, STYLE_PLAIN, 2,
                           arena_printf(arena, "Hooks in order: %s",
                                        arena_join(arena, text_list_of(report->hook_order), ", ")));
    int64_t count = (int64_t)judged->findings.count;
    terminal_printf(&terminal, STYLE_BOLD, "%s. ", conclusion(report));
    terminal_paragraph(&terminal, STYLE_DIM, 0,
                       arena_printf(arena, "Judged %lld workload%s%s%s on %s.", (long long)count,
                                    plural(count), report->operation ? " as an " : "",
                                    report->operation ? report->operation : "",
                                    source_describe(check->source, arena)));
    return output_print(&terminal.text, status);
}

enum exit_status command_check(struct invocation *invocation)
{
    struct error error;
    CLEANUP(source_close) struct source source = {0};
    struct check check = {invocation, &source, .manifests = {.arena = invocation->arena}};
    if (!(flag_on(&invocation->arguments, FLAG_HELM) ? load_helm(&check, &error)
                                                     : load_files(&check, &error)))
        return command_failed(&error);

    struct evidence evidence = source.view.evidence;
    struct headroom_rules rules = invocation->config.headroom;
    rules.work_budget *= BUDGET_FACTOR;
    BORROW(check.release.manifests, check.manifests.list);
    check.release.work_limit = BUDGETS_FOR_A_RELEASE * rules.work_budget;
    CLEANUP(arena_free) struct arena scratch = {.limit = SIMULATION_BYTES};
    struct release_findings judged =
        release_judge(&evidence, &rules, &check.release, &scratch, invocation->arena);
    FOR_EACH (dropped, judged.dropped) {
        const struct object *object = &(*dropped)->object;
        APPEND(invocation->arena, check.report.notes,
               arena_printf(invocation->arena, "the upgrade deletes %s %s/%s, which frees its room",
                            KINDS[object->kind].name, object->ns, object->name));
    }

    bool refused = check.report.reasons.count > 0;
    check.report.forecast = FORECAST_COMPLETES;
    FOR_EACH (finding, judged.findings) {
        check.report.forecast = forecast_worst(check.report.forecast, finding->forecast);
        strictness_apply(&invocation->config.strict, evidence.cluster, finding, invocation->arena);
        refused = refused || finding->refused;
    }
    check.report.verdict = judged.verdict;
    check.report.hook_order = judged.hook_order;
    FOR_EACH (note, check.manifests.unjudged)
        APPEND(invocation->arena, check.report.notes, *note);
    enum exit_status status = source_conclude(&source, refused, &check.report);
    return command_wants_json(invocation) ? print_json(&check, &judged, status)
                                          : print_text(&check, &judged, status);
}
