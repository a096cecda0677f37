/* The API server's version, which anyone may ask for. */
#pragma once

#include "policy/model/version.h"
#include "server/kube/client.h"

/* All zeroes after any failure, since the kubelets' versions can stand in. `cancel` may be NULL. */
struct kubernetes_version server_version(struct kube *kube, const struct cancel *cancel);
