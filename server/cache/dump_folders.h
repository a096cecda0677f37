/* The folders that `kubectl cluster-info dump` and Troubleshoot's support bundles make. */
#pragma once

#include "policy/model/kind.h"
#include "server/document/documents.h"

/* As documents_read, but it knows those folders. Adds the kinds that a bundle says it failed to collect. */
bool dump_read(const char *path, const struct document_visitor *visitor, kind_set *unreadable,
               struct error *error) MUST_USE;
