/* A kubeconfig's exec plugin: a program that prints an ExecCredential. */
#pragma once

#include "server/kube/credentials.h"

/* Adds the token or the client certificate. `expires_ms` is a wall time, far ahead if none is given. */
bool plugin_run(const struct access *access, struct deadline deadline, struct credentials *credentials,
                int64_t *expires_ms, struct error *error) MUST_USE;
