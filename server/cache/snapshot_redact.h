#pragma once

#include "policy/model/kind.h"
#include "server/document/writer.h"

/* False for what Berth never reads and cannot redact: other controllers' revisions, which hold anything. */
bool snapshot_includes(enum kind kind, const struct json *object);
/* Writes an object with its kind, with digests for environment values, and without their other copies. */
void snapshot_redact(struct writer *writer, enum kind kind, const struct json *object);
