/* Estimates how many pods a rollout preempts, for a note. No verdict rests on it. */
#include "policy/headroom/simulation/moves.h"

/* How many pods must go from a node for it to hold one more, on top of what it has taken. */
static int64_t victims_on(struct simulation *sim, const struct node_info *info, const struct pod_set *pod_set)
{
    int64_t victims = 0;
    for (size_t i = 0; info->state && i < sim->resources.count; i++) {
        int64_t preemptable = 0, largest = 0;
        FOR_EACH (pod, info->state->pods)
            if (sim_preempts(sim, (*pod)->pod_class) && !(*pod)->terminating) {
                int64_t units = usage_of(&(*pod)->pod_class->spec->request, sim->resources.items[i]);
                preemptable = saturating_add(preemptable, units);
                largest = max64(largest, units);
            }
        int64_t lacking = pod_set->need[i] - (info->free[i] - preemptable);
        if (pod_set->need[i] > 0 && lacking > 0 && largest > 0)
            victims = max64(victims, (lacking + largest - 1) / largest);
        charge_work(sim->evaluation, WORK_PER_POD_ON_NODE * (int64_t)info->state->pods.count / 2);
    }
    return max64(victims, info->victims);
}

/*
 * Plays the rollout once, each time choosing the node with the fewest victims, as
 * pickOneNodeForPreemption does.
 */
int64_t simulation_count_victims(struct evaluation *evaluation, const struct scenario *scenario)
{
    struct arena_mark mark = arena_mark(evaluation->arena);
    struct simulation *sim = sim_new(evaluation, scenario, FIDELITY_FULL);
    int64_t victims = 0;
    struct move move, other;
    for (struct cursor cursor = {0};
         evaluation->work >= 0 && !sim->abandoned && !judged_done(sim) && next_move(sim, &cursor, &move);
         cursor = (struct cursor){0}) {
        if (move.type == MOVE_BIND && move.controller->role == ROLE_JUDGED) {
            int64_t more = victims_on(sim, move.info, move.pod_set) - move.info->victims;
            while (more > 0 && evaluation->work >= 0 && next_move(sim, &cursor, &other) &&
                   other.type == MOVE_BIND && other.pod_set == move.pod_set) {
                int64_t there = victims_on(sim, other.info, other.pod_set) - other.info->victims;
                move = there < more ? other : move;
                more = min64(more, there);
            }
            move.info->victims += more;
            victims += more;
        }
        move_make(sim, &move);
    }
    arena_rewind(evaluation->arena, mark);
    return max64(1, victims);
}
