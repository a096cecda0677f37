#pragma once

#include "policy/base/arena.h"
#include "server/base/error.h"

/* Runs a program from PATH without a shell. Gives its standard output, or NULL unless it exits 0. */
const char *program_run(struct arena *arena, const char *program, text_list arguments, struct error *error);
