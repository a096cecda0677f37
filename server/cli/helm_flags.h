/* Reconciles Berth's flags with the arguments that are meant for Helm. */
#pragma once

#include "server/cli/flags.h"
#include "server/helm/arguments.h"

/* Reads what follows `--`, and makes Helm and Berth agree on the cluster and the namespace. */
bool helm_command_read(struct arena *arena, const struct arguments *arguments, struct helm_arguments *helm,
                       struct error *error) MUST_USE;
