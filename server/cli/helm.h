/* Renders a release with the user's Helm. No command that it runs changes the cluster. */
#pragma once

#include "policy/headroom/release.h"
#include "server/cli/flags.h"
#include "server/helm/arguments.h"
#include "server/helm/manifests.h"

/* Reads what follows `--`, and makes Helm and Berth agree on the cluster and the namespace. */
bool helm_command_read(struct arena *arena, const struct arguments *arguments, struct helm_arguments *helm,
                       struct error *error) MUST_USE;

struct helm_release {
    enum release_operation operation;
    VECTOR(const struct workload *) dropped; /* live workloads that the upgrade deletes */
};

/* With `live`, Helm reads the cluster and the release's history. Otherwise only `cluster` is consulted. */
bool helm_render(const struct helm_arguments *helm, const struct cluster *cluster, bool live,
                 struct manifests *manifests, struct helm_release *release, struct error *error) MUST_USE;
