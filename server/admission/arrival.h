/* A review as policy/stagger/order.h compares it with others. */
#pragma once

#include "policy/stagger/order.h"
#include "server/admission/question.h"

/* For a Deployment or StatefulSet. The result does not point into the cluster. */
struct arrival arrival_of(const struct question *question, struct change change, enum rule rule,
                          struct arena *arena);
