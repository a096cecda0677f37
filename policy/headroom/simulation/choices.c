/* Lists the moves that a state allows. */
#include "policy/headroom/simulation/moves.h"

/*
 * Moves are offered in stages, and a move in either of the first two ends the list:
 * - Pods that are Pending at the start and can schedule do so before the rollout begins.
 * - A stop that can hinder nobody is made at once, since whatever could happen before it can also happen
 *   after it.
 * - Then any move of any controller.
 * - A post-hook moves only if the rest of its release cannot.
 * - A competitor's unready pods may turn Ready.
 */
enum stage { STAGE_PENDING, STAGE_HARMLESS_STOP, STAGE_ANY, STAGE_LAST, STAGE_READY, STAGE_END };

static const struct ordinal_step *next_step(const struct controller *controller)
{
    return controller->step < controller->steps.count ? &controller->steps.items[controller->step] : NULL;
}

bool controller_done(const struct controller *controller)
{
    return controller->in_steps
               ? !next_step(controller)
               : controller->bound == controller->target && controller->old_pods == controller->keep;
}

bool judged_done(const struct simulation *sim)
{
    FOR_EACH (controller, sim->controllers)
        if ((*controller)->role == ROLE_JUDGED && !controller_done(*controller))
            return false;
    return true;
}

/* How many old pods may stop now, as in reconcileOldReplicaSets. */
static int64_t surplus(const struct controller *controller)
{
    return min64(controller->old_pods - controller->keep,
                 controller->old_pods + controller->bound - controller->unready - controller->min_serving);
}

bool controller_may_stop(const struct controller *controller)
{
    return controller->in_steps ? next_step(controller) && next_step(controller)->type == STEP_STOP
                                : surplus(controller) > 0;
}

/* As in NewRSNewReplicas. */
static bool may_create(const struct controller *controller)
{
    int64_t made = controller->bound + controller->created;
    return made < controller->target && controller->old_pods + made < controller->max_total &&
           controller->old_pods <= controller->settle;
}

struct next_pod controller_next_pod(const struct controller *controller)
{
    if (!controller->in_steps)
        return (struct next_pod){controller->created > 0 || may_create(controller) ? controller->pod_set
                                                                                   : NULL,
                                 NULL, NULL, controller->created > 0};
    const struct ordinal_step *step = next_step(controller);
    if (!step || step->type == STEP_STOP)
        return (struct next_pod){0};
    return (struct next_pod){step->pod_set, step->existing, step->topology,
                             step->existing || controller->created > 0};
}

bool pod_is_admitted(const struct simulation *sim, const struct pod_set *pod_set)
{
    return !pod_set->rejection.message && !sim_short_quota(sim, pod_set);
}

/*
 * When a pod is created matters only if another controller competes for its quota. Otherwise creating
 * and binding it are one move.
 */
static bool next_create(const struct simulation *sim, struct controller *controller, struct cursor *cursor,
                        struct move *move)
{
    struct next_pod next = controller_next_pod(controller);
    if (cursor->index++ > 0 || !controller->contested || !next.pod_set ||
        (controller->in_steps ? next.exists : !may_create(controller)))
        return false;
    *move = (struct move){.type = MOVE_CREATE, .controller = controller, .pod_set = next.pod_set};
    return pod_is_admitted(sim, next.pod_set);
}

static int64_t lowest_tier(struct simulation *sim, const struct controller *controller)
{
    int64_t lowest = INT64_MAX;
    for (size_t i = controller->first_alive; i < controller->existing_pods.count; i++) {
        if (!controller->existing_pods.items[i]->gone)
            lowest = min64(lowest, controller->existing_pods.items[i]->tier);
        if (!controller->reorders)
            break;
        charge_work(sim->evaluation, i % 4 == 0);
    }
    return lowest;
}

/*
 * The rank that getPodsRankedByRelatedPodsOnSameNode gives the pod, or 0 where a race decides it. It is
 * known for the first scale-down, which is one choice, and for a rollout that replaces strictly one pod
 * at a time.
 */
static int64_t colocated_pods(const struct controller *controller, const struct existing_pod *existing)
{
    if (!controller->ranked)
        return 0;
    const struct colocation *colocation = &existing->info->colocations[controller->colocation_slot];
    if (controller->old_pods > controller->settle)
        return colocation->at_start;
    bool may_join_scale_down =
        controller->bound == 0 && (int64_t)controller->existing_pods.count > controller->target;
    bool one_at_a_time = controller->max_total - controller->min_serving == 1 && surplus(controller) == 1;
    return one_at_a_time && !may_join_scale_down ? colocation->now : 0;
}

static int64_t most_colocated_pods(struct simulation *sim, const struct controller *controller, int64_t tier)
{
    int64_t most = 0;
    for (size_t i = controller->first_alive; controller->ranked && i < controller->existing_pods.count; i++) {
        const struct existing_pod *existing = controller->existing_pods.items[i];
        if (existing->gone)
            continue;
        if (existing->tier > tier || colocated_pods(controller, existing) == 0)
            break;
        most = max64(most, colocated_pods(controller, existing));
        charge_work(sim->evaluation, i % 4 == 0);
    }
    return most;
}

static bool next_stop(struct simulation *sim, struct controller *controller, struct cursor *cursor,
                      struct move *move)
{
    if (!controller_may_stop(controller))
        return false;
    *move = (struct move){.type = MOVE_STOP,
                          .controller = controller,
                          .count = 1,
                          .first_alive = (int64_t)controller->first_alive};
    if (controller->in_steps || controller->uncreated > 0) {
        move->existing = controller->in_steps ? next_step(controller)->existing : NULL;
        move->count = controller->in_steps ? 1 : min64(controller->uncreated, surplus(controller));
        return cursor->index++ == 0;
    }
    if (cursor->index == 0) {
        cursor->tier = lowest_tier(sim, controller);
        cursor->colocated_pods = most_colocated_pods(sim, controller, cursor->tier);
    } else if (!controller->sensitive && !controller->reorders &&
               surplus(controller) >= controller->old_pods) {
        return false; /* when all must go, the order is of no account */
    }
    while (controller->first_alive + cursor->index < controller->existing_pods.count) {
        move->existing = controller->existing_pods.items[controller->first_alive + cursor->index++];
        charge_work(sim->evaluation, 1);
        if (!move->existing->gone && move->existing->tier == cursor->tier &&
            colocated_pods(controller, move->existing) == cursor->colocated_pods)
            return true;
        if (!controller->reorders && move->existing->tier > cursor->tier)
            break;
    }
    return false;
}

static bool next_node(struct simulation *sim, struct cursor *cursor, const struct volume_topology *topology,
                      struct move *move)
{
    size_t count = sim->node_infos.count;
    while (cursor->index < count) {
        size_t at = cursor->first_node + cursor->index++;
        move->info = sim->node_infos.items[at < count ? at : at - count];
        charge_work(sim->evaluation, 1);
        if (node_takes(sim, move->info, move->pod_set, topology))
            return true;
    }
    return false;
}

static bool next_new_bind(struct simulation *sim, struct controller *controller, struct cursor *cursor,
                          struct move *move)
{
    struct next_pod next = controller_next_pod(controller);
    if (!next.pod_set || (!next.exists && (controller->contested || !pod_is_admitted(sim, next.pod_set))))
        return false;
    *move = (struct move){.type = MOVE_BIND,
                          .controller = controller,
                          .pod_set = next.pod_set,
                          .existing = next.existing,
                          .count = !next.exists};
    return next_node(sim, cursor, next.topology, move);
}

static bool next_old_bind(struct simulation *sim, struct controller *controller, struct cursor *cursor,
                          struct move *move)
{
    if (controller->in_steps || controller->waiting == 0)
        return false;
    uint64_t tried = 0;
    for (; cursor->pod < controller->existing_pods.count; cursor->pod++, cursor->index = 0) {
        struct existing_pod *existing = controller->existing_pods.items[cursor->pod];
        charge_work(sim->evaluation, 1);
        if (!existing->waiting || existing->gone || existing_pod_hash(existing) == tried)
            continue;
        *move = (struct move){
            .type = MOVE_BIND, .controller = controller, .pod_set = existing->pod_set, .existing = existing};
        if (next_node(sim, cursor, NULL, move))
            return true;
        tried = existing_pod_hash(existing);
    }
    return false;
}

bool next_move_of(struct simulation *sim, struct controller *controller, struct cursor *cursor,
                  struct move *move)
{
    if (cursor->stage == STAGE_READY) {
        *move =
            (struct move){.type = MOVE_TURN_READY, .controller = controller, .count = controller->unready};
        return cursor->phase == 0 && cursor->index++ == 0;
    }
    if (cursor->stage == STAGE_HARMLESS_STOP && cursor->phase != PHASE_STOP)
        return false;
    switch (cursor->phase) {
    case PHASE_CREATE:
        return next_create(sim, controller, cursor, move);
    case PHASE_STOP:
        return next_stop(sim, controller, cursor, move);
    case PHASE_BIND_NEW:
        return next_new_bind(sim, controller, cursor, move);
    default:
        return next_old_bind(sim, controller, cursor, move);
    }
}

static bool acts_in(const struct simulation *sim, const struct controller *controller,
                    const struct cursor *cursor)
{
    if (controller->idle)
        return false;
    switch (cursor->stage) {
    case STAGE_PENDING:
        return controller->role == ROLE_PENDING && sim->moves_made == 0;
    case STAGE_HARMLESS_STOP:
        return !cursor->found && !controller->sensitive && controller->waiting == 0 &&
               controller_may_stop(controller);
    case STAGE_ANY:
        return !controller->last;
    case STAGE_LAST:
        return controller->last && !cursor->release_moves;
    default:
        return controller->unready > 0;
    }
}

/*
 * Whether the move is sure to be possible. A pod may never turn Ready, and a terminating one may be gone
 * before it has satisfied another's affinity.
 */
static bool is_sure(const struct move *move)
{
    if (move->type == MOVE_BIND)
        FOR_EACH (constraint, move->pod_set->obeys)
            if (constraint_may_pass_briefly(*constraint, move->info) &&
                !constraint_allows(*constraint, move->info))
                return false;
    return move->type != MOVE_TURN_READY;
}

bool next_move(struct simulation *sim, struct cursor *cursor, struct move *move)
{
    for (; cursor->stage < STAGE_END; cursor->stage++, cursor->controller = 0) {
        for (; cursor->controller < sim->controllers.count;
             cursor->controller++, cursor->phase = 0, cursor->entered = false) {
            struct controller *controller = sim->controllers.items[cursor->controller];
            if (!cursor->entered && !acts_in(sim, controller, cursor))
                continue;
            cursor->entered = true;
            for (; cursor->phase < PHASE_END; cursor->phase++, cursor->pod = cursor->index = 0)
                if (next_move_of(sim, controller, cursor, move)) {
                    bool sure = is_sure(move);
                    cursor->found = cursor->found || sure;
                    cursor->release_moves =
                        cursor->release_moves ||
                        (sure && controller->role <= ROLE_SAME_RELEASE && !controller->last);
                    return true;
                }
        }
        charge_work(sim->evaluation, (int64_t)sim->controllers.count / 4);
        if (cursor->found && cursor->stage < STAGE_ANY)
            break;
    }
    cursor->stage = STAGE_END;
    return false;
}
