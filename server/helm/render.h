/* Renders a release with the user's Helm. No command that it runs changes the cluster. */
#pragma once

#include "policy/headroom/release/release.h"
#include "server/helm/arguments.h"
#include "server/helm/manifests.h"

/* With `live`, Helm reads the cluster and the release's history. Otherwise only `cluster` is consulted. */
bool helm_render(const struct helm_arguments *helm, const struct cluster *cluster, bool live,
                 struct manifests *manifests, struct release *release, struct error *error) MUST_USE;
