/* What readiness reads of an application's objects. */
#pragma once

#include "policy/readiness/app.h"
#include "server/codec/decode.h"

/* Fills in a component whose kind is set. It unwinds if the arena runs out. */
bool decode_component(struct arena *arena, struct interner *interner, const struct json *document,
                      struct component *component, struct error *error) MUST_USE;
