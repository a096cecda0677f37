#pragma once

#include "policy/base/timestamp.h"

/* Wall time, which can jump. Use it for timestamps and schedules only. */
int64_t clock_now_ms(void);
/* For ages, deadlines and durations. It keeps counting while the machine sleeps. */
int64_t clock_monotonic_ms(void);
int64_t clock_monotonic_us(void);
