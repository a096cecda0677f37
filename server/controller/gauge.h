/* The gauges in which the leader counts things by one label. */
#pragma once

#include "server/base/metrics.h"

/* Sets one series for each text in the array `names`. NULL `counts` set all to 0, as at the end of a term. */
#define PUBLISH_COUNTS(gauge, names, counts)                                                                 \
    publish_counts(gauge, (text_list){names, COUNT_OF(names)}, counts)

static inline void publish_counts(const struct metric *gauge, text_list names, const int64_t *counts)
{
    for (size_t i = 0; i < names.count; i++)
        if (names.items[i])
            metric_record(gauge, LABELS(names.items[i]), counts ? (double)counts[i] : 0);
}
