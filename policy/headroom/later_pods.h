/* Pods that a change does not start itself, but that will be started from its template. */
#pragma once

#include "policy/headroom/judge.h"

/* An autoscaler's, an Argo Rollout's, and those that replace deleted ones. They never make it a refusal. */
void judge_later_pods(struct evaluation *evaluation, change_list changes, size_t subject,
                      struct finding *finding);
