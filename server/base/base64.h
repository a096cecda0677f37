#pragma once

#include "policy/base/arena.h"

/* For text without NUL bytes. Both unwind if the arena runs out. */
const char *base64_encode(struct arena *arena, const char *text);
/* Passes over white space. NULL when it is not base64. */
const char *base64_decode(struct arena *arena, const char *encoded);
