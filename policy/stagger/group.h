/* Stagger groups: which one a workload belongs to, and at what pace its rollouts start. */
#pragma once

#include "policy/base/arena.h"
#include "policy/model/keys.h"
#include "policy/model/kind.h"
#include "policy/stagger/slots.h"

/* A namespace's own group is named `namespace/shop`. Configured names have no slash. */
#define STAGGER_NAMESPACE_PREFIX "namespace/"

enum { STAGGER_LARGEST_LIMIT = 100 };

struct stagger_timeouts {
    int64_t max_wait_ms;
    int64_t rollout_timeout_ms; /* a rollout holds its place no longer */
    bool refuse_overflow;       /* a longer wait is refused, where it would be cut short */
};

struct stagger_group {
    const char *name;       /* NULL for no group */
    int64_t interval_ms;    /* 0 for no spacing */
    int64_t max_concurrent; /* 0 for no limit */
    struct stagger_timeouts timeouts;
    text_list namespaces; /* members by configuration */
};

struct stagger_rules {
    struct stagger_timeouts timeouts; /* of namespaces' own groups, and of clock slots */
    SLICE(struct stagger_group) groups;
};

/* A name of at most 63 lower-case letters, digits and inner hyphens. */
bool stagger_name_is_valid(const char *name);

struct stagger_member {
    const char *ns;
    label_set ns_annotations;
    label_set annotations; /* the workload's; empty to ask about the namespace alone */
};

/*
 * The first of: the workload's berth/staggerGroup, the namespace's, the namespace's own interval and limit,
 * and a configured group that lists the namespace. The result borrows from `rules` and `arena` only.
 * A malformed annotation is ignored, with a sentence in `complaints` unless that is NULL.
 */
struct stagger_group stagger_group_of(const struct stagger_rules *rules, struct stagger_member member,
                                      text_vector *complaints, struct arena *arena);

/* berth/staggerInterval of a "workload" or a "namespace"; 0 when it is absent or malformed. */
int64_t stagger_interval_of(label_set annotations, const char *holder, text_vector *complaints,
                            struct arena *arena);

/* The slot that a workload's berth/staggerSlot and berth/staggerInterval name; its count is 0 for none. */
struct slot stagger_slot_of(label_set annotations, text_vector *complaints, struct arena *arena);
