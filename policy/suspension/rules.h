/* The settings of suspension, its annotations, and which namespaces it may touch. */
#pragma once

#include "policy/model/keys.h"
#include "policy/model/objects.h"

#define STATE_RUNNING "Running"
#define STATE_SUSPENDED "Suspended"

struct suspension_rules {
    const char *prefix, *controller_name, *timezone;
    int64_t running_ms; /* after a wake by hand */
    bool require_controller_name;
};

const char *suspension_key(const struct suspension_rules *rules, const char *key, struct arena *arena);
/* NULL when the annotation is absent. */
const char *suspension_value(const struct suspension_rules *rules, label_set annotations, const char *key);

bool suspension_is_asked_for(const struct suspension_rules *rules, label_set annotations);
bool suspension_takes_over(const struct suspension_rules *rules);

enum suspension_exclusion { EXCLUSION_NONE, EXCLUSION_SYSTEM, EXCLUSION_OTHER_CONTROLLER };
enum suspension_exclusion suspension_exclusion(const struct suspension_rules *rules,
                                               const struct namespace_object *ns, const char *own_namespace);
/* Why Berth leaves the namespace alone. NULL for EXCLUSION_NONE. */
const char *suspension_exclusion_text(const struct suspension_rules *rules, const struct namespace_object *ns,
                                      enum suspension_exclusion exclusion, struct arena *arena);

/* By its annotation alone, which the background thread keeps up with the schedule. `ns` may be NULL. */
bool namespace_is_suspended(const struct suspension_rules *rules, const struct namespace_object *ns,
                            const char *own_namespace);
