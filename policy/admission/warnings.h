/* The warnings of one answer. Each is one line, because it travels in an HTTP header. */
#pragma once

#include "policy/headroom/headroom.h"

/* Clients do not say which webhook a warning came from. */
#define WARNING_PREFIX "berth: "

/* Start with `{.arena = arena}`. */
struct warnings {
    struct arena *arena;
    text_vector lines;
};

void warnings_add(struct warnings *warnings, const char *format, ...) PRINTF_LIKE(2, 3);
/* What a refusal would say: the summary, the other reasons and the fixes. */
void warnings_add_verdict(struct warnings *warnings, const struct finding *finding);
void warnings_add_notes(struct warnings *warnings, const struct finding *finding);
