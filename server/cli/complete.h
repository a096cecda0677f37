/* Shell completion, worked out from the tables of commands and flags. */
#pragma once

#include "server/cli/command.h"

/*
 * `berth __complete WORD...` completes the last word, in the form that kubectl expects of a plugin: one
 * candidate a line, then ":0" if file names are wanted and ":4" if not.
 */
enum exit_status complete(struct arena *arena, text_list argv);
