/* The pod that a workload's controller would send, as nearly as anyone else can write it. */
#pragma once

#include "policy/headroom/dry_run/question.h"
#include "server/document/writer.h"

/* `workload` is the Deployment, StatefulSet or Job. Nothing unwinds: a lack of memory shows in the buffer. */
void write_pod_of(struct buffer *out, const struct pod_question *question, const struct json *workload);
