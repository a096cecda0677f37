/* The labels, annotations and names of Berth's own that users see on their objects. */
#pragma once

/* The scheduling gate that Berth itself releases. */
#define STAGGER_GATE "berth/stagger"

/* Follows suspension's configured prefix. */
#define REPLICAS_KEY "originalReplicas"
