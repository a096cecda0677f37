/* Dry runs of pods for the commands that judge. A snapshot has no API server to ask, so it gets none. */
#pragma once

#include "server/cli/source.h"
#include "server/dry_run/dry_run.h"

/* By the flag or the configuration, else `usually`. */
bool pod_dry_run_wanted(const struct invocation *invocation, const struct source *source, bool usually);
/* Makes the calls, gives the answers to the evidence, and notes in the report what went unchecked. */
void pod_dry_run_ask(struct dry_runs *runs, const struct source *source, struct evidence *evidence,
                     struct report *report);
