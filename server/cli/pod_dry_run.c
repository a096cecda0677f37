#include "server/cli/pod_dry_run.h"

#define ALL_DRY_RUNS_MS (30 * SECOND_MS)

bool pod_dry_run_wanted(const struct invocation *invocation, const struct source *source, bool usually)
{
    struct optional_switch setting = invocation->config.pod_dry_run;
    if (flag_on(&invocation->arguments, FLAG_POD_DRY_RUN) && !source->kube)
        log_write(LOG_WARNING, "--pod-dry-run does nothing with --snapshot: it needs a live cluster");
    return source->kube && (setting.given ? setting.on : usually);
}

void pod_dry_run_ask(struct dry_runs *runs, const struct source *source, struct evidence *evidence,
                     struct report *report)
{
    dry_runs_ask(runs, source->kube, ALL_DRY_RUNS_MS);
    evidence->pod_answers = &runs->answers;
    const char *note = dry_runs_note(runs);
    if (note)
        APPEND(runs->arena, report->notes, note);
}
