/* `berth audit`: reviews decision logs. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "server/audit_report/report.h"
#include "server/base/clock.h"
#include "server/cli/command.h"
#include "server/output/audit_text.h"

enum { LISTED_AS_TEXT = 10, LISTED_AS_DATA = 1000 };

static text_list values_of(const struct arguments *arguments, enum flag flag)
{
    return text_list_of(arguments->values[flag]);
}

static size_t limit_of(const struct arguments *arguments, size_t fallback)
{
    const char *text = flag_text(arguments, FLAG_LIMIT);
    size_t limit = text ? strtoul(text, NULL, 10) : fallback;
    return limit ? limit : SIZE_MAX;
}

static struct audit_query query_of(const struct invocation *invocation)
{
    const struct arguments *arguments = &invocation->arguments;
    int64_t now_ms = clock_now_ms();
    bool as_data = command_wants_json(invocation) || flag_given(arguments, FLAG_HTML);
    return (struct audit_query){
        .since_ms = flag_moment_ms(arguments, FLAG_SINCE, now_ms, INT64_MIN),
        .until_ms = flag_moment_ms(arguments, FLAG_UNTIL, now_ms, INT64_MAX),
        .namespaces =
            flag_on(arguments, FLAG_ALL_NAMESPACES) ? (text_list){0} : values_of(arguments, FLAG_NAMESPACE),
        .workloads = values_of(arguments, FLAG_WORKLOAD),
        .users = values_of(arguments, FLAG_USER),
        .verdicts = values_of(arguments, FLAG_VERDICT),
        .decisions = values_of(arguments, FLAG_DECISION),
        .outcomes = values_of(arguments, FLAG_OUTCOME),
        .dry_runs = !flag_given(arguments, FLAG_DRY_RUN) ? DRY_RUNS_TOO
                    : flag_on(arguments, FLAG_DRY_RUN)   ? DRY_RUNS_ONLY
                                                         : DRY_RUNS_NEVER,
        .uid = flag_text(arguments, FLAG_UID),
        .limit = limit_of(arguments, as_data ? LISTED_AS_DATA : LISTED_AS_TEXT),
    };
}

/* `berth audit --html *.log` would otherwise write the page over the first log. */
static bool may_replace(const char *path, struct error *error)
{
    static const char START[] = "<!DOCTYPE html";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return true;
    char start[sizeof START] = "";
    size_t length = fread(start, 1, sizeof START - 1, file);
    fclose(file);
    return length == 0 || strcasecmp(start, START) == 0 ||
           error_set(error, "%s exists and is not a page, so --html leaves it alone", path);
}

static bool save(const char *path, const struct buffer *page, struct error *error)
{
    if (page->failed)
        return error_set(error, "out of memory for the page");
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(page->bytes, 1, page->length, file) == page->length;
    if (file && fclose(file) != 0)
        written = false;
    return written || error_set(error, "cannot write %s: %s", path, strerror(errno));
}

static enum exit_status print_summary(const struct invocation *invocation,
                                      const struct audit_summary *summary)
{
    CLEANUP(terminal_free) struct terminal terminal = terminal_open(invocation->arena);
    if (command_wants_json(invocation))
        report_write_json(&terminal.text, summary, true);
    else if (summary->query->uid)
        audit_text_decision(&terminal, summary);
    else
        audit_text_summary(&terminal, summary, limit_of(&invocation->arguments, LISTED_AS_TEXT));
    return output_print(&terminal.text, EXIT_GO_AHEAD);
}

enum exit_status command_audit(struct invocation *invocation)
{
    struct error error;
    const struct audit_query query = query_of(invocation);
    const char *html_path = flag_text(&invocation->arguments, FLAG_HTML);
    if (query.since_ms >= query.until_ms)
        return command_error("--since must be earlier than --until");
    struct audit_summary summary;
    if ((html_path && !may_replace(html_path, &error)) ||
        !report_read(invocation->operands, &query, invocation->arena, &summary, &error))
        return command_failed(&error);
    if (query.uid && summary.decisions.total == 0)
        return command_error("no decision has the uid \"%s\"%s", query.uid,
                             summary.wanted.count ? " and passes the filters" : "");
    if (html_path) {
        CLEANUP(buffer_free) struct buffer html = {0};
        report_write_html(&html, &summary);
        if (text_equal(html_path, "-"))
            return output_print(&html, EXIT_GO_AHEAD);
        if (!save(html_path, &html, &error))
            return command_failed(&error);
    }
    return print_summary(invocation, &summary);
}
