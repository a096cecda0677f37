/* Finds where a costly test changes its answer. */
#pragma once

#include "policy/base/basics.h"

typedef bool (*number_test)(void *context, int64_t value);

/*
 * The value nearest to `far` that passes, given that `near` does and that passing values adjoin. Only a value
 * that was seen to pass, or `near`, is returned. A good `guess` settles it in two tests.
 */
int64_t farthest_passing(number_test test, void *context, int64_t near, int64_t far, int64_t guess);
