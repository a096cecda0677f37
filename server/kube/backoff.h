/* Pauses between attempts, which grow and are spread so that clients do not return all at once. */
#pragma once

#include "policy/base/basics.h"

/* `failures` counts those in a row before this one. The server's Retry-After counts up to a minute. */
int64_t backoff_ms(unsigned failures, int64_t ceiling_ms, int64_t retry_after_ms);
