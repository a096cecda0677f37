/* Saves a live cluster as a Kubernetes List that cache_load reads back. */
#pragma once

#include <stdio.h>

#include "server/kube/client.h"

/* The List's annotations. The last two hold kind names with commas between, and are there only if there are
 * any. */
#define SNAPSHOT_SCHEMA_KEY "berth/schema"
#define SNAPSHOT_SCHEMA "berth.snapshot.v1"
#define SNAPSHOT_TIME_KEY "berth/takenAt"
#define SNAPSHOT_VERSION_KEY "berth/kubernetesVersion" /* the API server's, if it answered */
#define SNAPSHOT_UNREADABLE_KEY "berth/unreadableKinds"
#define SNAPSHOT_KINDS_KEY "berth/kinds" /* those that were read */

/*
 * Streams and flushes. `nodes_record` may be NULL. After a failure the output is not valid JSON, so
 * nobody can take it for a snapshot.
 */
bool snapshot_write(struct kube *kube, const char *nodes_record, FILE *output, struct error *error) MUST_USE;

/* The kubectl command that lists what a snapshot has, but for the kinds that a cluster may not serve. */
struct kubectl_command {
    char text[640];
};
struct kubectl_command snapshot_kubectl_command(void);
