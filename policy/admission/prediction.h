/* What the webhook would decide about the changes that `berth check` has judged. */
#pragma once

#include "policy/admission/decision.h"
#include "policy/headroom/release/release.h"

/*
 * Sets each finding's `refused`, and adds a note to those that only a rule lets pass. A Helm release is
 * decided as a whole, and other manifests one by one. The mode is enforce unless a namespace's label says
 * otherwise.
 */
void predict_admission(struct admission_settings settings, const struct evidence *evidence,
                       const struct release *release, struct release_findings *judged, int64_t now_ms,
                       struct arena *arena);
