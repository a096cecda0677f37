/* YAML documents as trees, with anchors, merge keys and scalar types resolved. */
#pragma once

#include "server/document/stream.h"
#include "server/document/text_input.h"

/*
 * Reads the rest of the input, leaving out empty documents. A sink without `item` gets whole documents, in
 * which a repeated key is an error. Otherwise the last one wins, as in Helm, except at the top level.
 */
bool yaml_stream_read(struct text_input *input, const struct stream_sink *sink, struct error *error) MUST_USE;
