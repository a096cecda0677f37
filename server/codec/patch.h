/* Patches of an object's metadata. The API server refuses them with 409 unless it still has that version. */
#pragma once

#include "policy/model/selector.h"
#include "server/document/writer.h"

/* The `metadata` member of a merge patch. A NULL value removes its annotation. */
void patch_write_metadata(struct writer *writer, const char *version, label_set annotations);

/* A JSON patch that removes these annotations, and the entries of managedFields whose bits are set. */
void patch_write_removal(struct buffer *out, const char *version, label_set annotations, uint32_t entries);
