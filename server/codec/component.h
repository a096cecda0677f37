/* What readiness reads of an application's objects. */
#pragma once

#include "policy/readiness/app.h"
#include "policy/readiness/events.h"
#include "server/codec/decode.h"

/* Fills in a component whose kind is set. It unwinds if the arena runs out. */
bool decode_component(struct arena *arena, struct interner *interner, const struct json *document,
                      struct component *component, struct error *error) MUST_USE;

/* What is missing or malformed is left out, since an Event only adds to an explanation. */
struct object_event decode_event(struct arena *arena, const struct json *document);
