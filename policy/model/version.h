/* Versions of Kubernetes 1.x. */
#pragma once

#include "policy/base/basics.h"

/* The newest whose fields and default feature gates have been looked at. */
enum { NEWEST_KNOWN_MINOR = 37 };

/* All zeroes when it is not known. */
struct kubernetes_version {
    int32_t minor, patch;
};

/* From a text such as v1.30.3-eks-1, which may be NULL. */
struct kubernetes_version version_parse(const char *text);
