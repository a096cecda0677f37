/*
 * DaemonSets in the simulation. Each pod has one node, so one pass over the nodes answers what takes a search
 * for the other kinds. Only the DaemonSet that is judged has a controller.
 */
#pragma once

#include "policy/headroom/simulation/state.h"
#include "policy/scheduling/daemon_set.h"

static inline bool judges_daemon_set(const struct scenario *scenario)
{
    /* A release puts it after the changes that it is judged beside. */
    return scenario->changes.count > 0 &&
           traits_of(scenario->changes.items[scenario->changes.count - 1].change.desired)->per_node;
}

/* answers.c: the questions of simulation.h, for such a scenario. */
enum search_answer daemon_set_may_stall(struct evaluation *evaluation, const struct scenario *scenario);
enum search_answer daemon_set_may_finish(struct evaluation *evaluation, const struct scenario *scenario);
struct rollout_preview daemon_set_preview(struct evaluation *evaluation, const struct scenario *scenario);
const struct stall_diagnosis *daemon_set_diagnose(struct evaluation *evaluation,
                                                  const struct scenario *scenario);
struct likely_ending daemon_set_forecast(struct evaluation *evaluation, const struct scenario *scenario);
struct preemption_estimate daemon_set_preemption(struct evaluation *evaluation,
                                                 const struct scenario *scenario);

/* others.c: DaemonSets that change while something else is judged. `demand` is NULL outside a release. */
void sim_add_changing_daemon_set(struct simulation *sim, struct change change,
                                 const struct daemon_demand *demand);
void sim_leave_room_for_daemons(const struct simulation *sim, const struct node_state *state, int64_t *room);
int64_t sim_quota_for_daemons(const struct simulation *sim, const struct quota *quota, const char *key);
