/* What stagger needs to know of a change, gathered while the cache's lock is held. */
#pragma once

#include "policy/stagger/order.h"
#include "policy/stagger/queue.h"
#include "server/admission/subject.h"
#include "server/admission/warnings.h"

struct decision;
struct question;

/* A change that has to wait for a slot or a turn has one of the two. turns.h fills in the rest. */
struct stagger_part {
    struct slot slot;
    struct stagger_group group;
    struct rollout rollout;
    bool ordered; /* `arrival` is set: it may supersede a waiter or be one, even if it takes no turn */
    struct arrival arrival;
    const char *outcome; /* the audit log's `stagger`, or NULL */
    int64_t start_ms;    /* when it is admitted, or 0 */
};

struct stagger_question {
    const struct question *question;
    const struct subject *subject;
    label_set ns_annotations;
    const char *missing_right; /* why Berth cannot tell what must always pass, or NULL */
};

/* For a decision whose rule and refusal are settled. It allocates in the warnings' arena. */
struct stagger_part stagger_part_of(const struct stagger_question *asked, const struct decision *decision,
                                    struct warnings *warnings);
