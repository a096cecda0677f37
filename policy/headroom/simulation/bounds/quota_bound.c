/*
 * Claim: no quota blocks the rollout for good. A rollout can only be stuck once it has stopped every old
 * pod that it may, so it is enough that one more pod passes the quota in each such state, after the
 * other rollouts have taken the most that they can.
 *
 * Example: 4 replicas of 1 cpu, maxUnavailable 1, a quota of 4. With k new pods it has stopped k + 1 old
 * ones, so it uses 3 and the next pod passes.
 */
#include "policy/headroom/simulation/bounds/bounds.h"

static int64_t gross_growth(const struct controller *other, size_t balance)
{
    int64_t quota_usage = other->pod_set->quota_usage[balance];
    int64_t gross = saturating_multiply(controller_starts(other) - other->created, quota_usage);
    FOR_EACH (step, other->steps)
        if (step->type == STEP_START && step->pod_set != other->pod_set)
            gross =
                saturating_add(gross, saturating_multiply(step->times, step->pod_set->quota_usage[balance]));
    return max64(0, gross);
}

/* The most by which another controller's use can have grown once it cannot move. */
static int64_t growth(const struct controller *other, size_t balance)
{
    int64_t quota_usage = other->pod_set->quota_usage[balance], gross = gross_growth(other, balance);
    if (!other->has_room || other->idle)
        return gross;
    int64_t now = saturating_multiply(other->created, quota_usage);
    FOR_EACH (existing, other->existing_pods) {
        quota_usage = max64(quota_usage, (*existing)->pod_set->quota_usage[balance]);
        now = saturating_add(now, (*existing)->pod_set->quota_usage[balance]);
    }
    return max64(0, min64(gross, saturating_multiply(other->most_at_rest, quota_usage) - now));
}

/* What the controller has added to the quota balance by creating one more pod, when stuck with `bound` new
 * ones. */
static int64_t added_at(const struct controller *controller, size_t balance, int64_t bound)
{
    int64_t stopped = min64(controller->old_pods - controller->keep,
                            max64(0, controller->old_pods + bound - controller->min_serving));
    int64_t smallest = AMOUNT_LIMIT, all = 0;
    FOR_EACH (existing, controller->existing_pods) {
        smallest = min64(smallest, (*existing)->pod_set->quota_usage[balance]);
        all = saturating_add(all, (*existing)->pod_set->quota_usage[balance]);
    }
    int64_t freed = stopped == controller->old_pods
                        ? all
                        : saturating_multiply(max64(0, stopped - controller->uncreated), smallest);
    return saturating_multiply(bound + 1 - controller->bound - controller->created,
                               controller->pod_set->quota_usage[balance]) -
           freed;
}

static bool balance_suffices(const struct simulation *sim, const struct controller *controller,
                             size_t balance)
{
    int64_t room = sim->balances.items[balance].room;
    FOR_EACH (other, sim->controllers)
        if (*other != controller)
            room = saturating_add(room, -growth(*other, balance));
    /* The use is linear between these points. */
    int64_t first = controller->bound + controller->created, last = controller->target - 1,
            serving = controller->min_serving;
    const int64_t points[] = {first,
                              last,
                              serving - controller->old_pods,
                              serving - controller->old_pods + controller->uncreated,
                              serving - 1,
                              serving};
    for (size_t i = 0; i < COUNT_OF(points); i++)
        if (added_at(controller, balance, max64(first, min64(last, points[i]))) > room)
            return false;
    return true;
}

bool quota_suffices(const struct simulation *sim, const struct controller *controller)
{
    if (controller_starts(controller) <= controller->created)
        return true;
    for (size_t i = 0; i < sim->balances.count; i++)
        if (controller->pod_set->quota_usage[i] > 0 && !balance_suffices(sim, controller, i))
            return false;
    return !controller->pod_set->rejection.message;
}

bool quotas_hold_all(const struct simulation *sim)
{
    for (size_t i = 0; i < sim->balances.count; i++) {
        int64_t room = sim->balances.items[i].room;
        FOR_EACH (controller, sim->controllers)
            room = saturating_add(room, -gross_growth(*controller, i));
        if (room < 0)
            return false;
    }
    return true;
}
