/* From a review and the evidence to a decision: skips, the verdict, what always passes, then the mode. */
#pragma once

#include "server/admission/override.h"
#include "server/admission/rule.h"
#include "server/admission/stagger_part.h"
#include "server/cache/cache.h"
#include "server/codec/review.h"
#include "server/config/config.h"

struct question {
    const struct review *review;
    const struct evidence *evidence;
    struct cache_view *view; /* optional: the one that has the evidence, to narrow to what the change needs */
    const struct config *config;
    const char *own_namespace;
    const char *doubt;      /* why a refusal could not be confirmed, or NULL */
    const char *turn_doubt; /* why the change is not to wait for a turn, or NULL */
    int64_t now_ms;
};

/* Nothing in it points into the cluster, so it outlasts the read lock. */
struct decision {
    enum mode mode;
    enum rule rule;
    bool skipped;
    struct finding finding; /* without its workload and `needed` */
    bool would_refuse;      /* in enforce mode */
    struct override override;
    const char *refusal;         /* NULL when it is admitted */
    int64_t retry_after_seconds; /* makes the refusal a delay */
    text_list warnings;
    struct stagger_part stagger;

    /* Of the change, when it could be read. */
    kind_set needs;
    bool starts_pods;
    int32_t replicas;
    int64_t generation;
    const char *change; /* rollout, scale or other */
    uint32_t template;
};

/* It never unwinds: when the arena runs out, the change is admitted as `unknown`. */
struct decision decision_make(const struct question *question, struct arena *arena);

/* A verdict's name, or `skipped`. */
const char *decision_verdict(const struct decision *decision);
/* `admitted`, `warned`, `delayed` or `refused`. */
const char *decision_name(const struct decision *decision);
