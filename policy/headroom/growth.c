#include "policy/headroom/growth.h"

#include "policy/headroom/forecast.h"

enum { SHARE_OF_BUDGET = 4, MOST_LIMITS_TRIED = 2 };

/* Pods that are Pending now will get nodes too, and use up the same limits. */
static struct scenario as_it_grows(const struct scenario *scenario)
{
    struct scenario growing = *scenario;
    growing.assumptions = USUAL_ASSUMPTIONS & ~(unsigned)ASSUME_PENDING_STAY;
    growing.nodes_unknown = false;
    return growing;
}

static int64_t likely_pods(offer_vector offers)
{
    int64_t pods = 0;
    FOR_EACH (offer, offers)
        pods = saturating_add(pods, offer->pods[OUTLOOK_LIKELY]);
    return pods;
}

offer_vector judged_offers(struct evaluation *evaluation, const struct scenario *scenario)
{
    offer_vector worst = {0};
    if (scenario->supply->sources.count == 0)
        return worst;
    struct scenario growing = as_it_grows(scenario);
    struct demands demands = simulation_demands(evaluation, &growing);
    for (size_t i = 0; i < demands.judged; i++) {
        offer_vector offers =
            supply_offers(scenario->supply, &demands.all.items[i], OUTLOOK_LIKELY, evaluation->arena);
        worst = i == 0 || likely_pods(offers) < likely_pods(worst) ? offers : worst;
    }
    return worst;
}

static struct launches *plan_launches(struct evaluation *evaluation, const struct scenario *scenario)
{
    struct demands demands = simulation_demands(evaluation, scenario);
    struct launches *launches = NULL;
    for (size_t i = 0; i < demands.all.count && (launches || i < demands.judged); i++) {
        offer_vector offers =
            supply_offers(scenario->supply, &demands.all.items[i], OUTLOOK_LIKELY, evaluation->arena);
        charge_work(evaluation, (int64_t)evaluation->evidence->cluster->nodes.count / 4);
        FOR_EACH (offer, offers) {
            if (offer->pods[OUTLOOK_LIKELY] == 0)
                continue;
            launches = launches ? launches : launches_new(scenario->supply, evaluation->arena);
            launches_add(launches, offer, evaluation->arena);
        }
    }
    if (launches)
        launches->incomplete = launches->incomplete || demands.incomplete;
    return launches;
}

struct growth forecast_growth(struct evaluation *evaluation, const struct scenario *scenario)
{
    if (scenario->supply->sources.count == 0)
        return (struct growth){0};
    struct scenario growing = as_it_grows(scenario);
    evaluation_allow(evaluation, SHARE_OF_BUDGET);
    growing.launches = plan_launches(evaluation, &growing);
    if (!growing.launches)
        return (struct growth){0};
    struct evidence evidence = *evaluation->evidence;
    evidence.cluster = &growing.launches->cluster;
    struct evaluation grown = *evaluation;
    grown.evidence = &evidence;
    grown.capacity_index = capacity_index_new(evidence.cluster, evaluation->arena);
    enum forecast forecast = simulation_forecast(&grown, &growing).forecast;
    evaluation->work = grown.work;
    evaluation->reserve = grown.reserve;
    return (struct growth){forecast == FORECAST_STALLS && growing.launches->incomplete ? FORECAST_NONE
                                                                                       : forecast,
                           growing.launches};
}

static bool offer_limit_of(struct evaluation *evaluation, const struct scenario *scenario, size_t index,
                           struct finding *finding)
{
    struct supply lifted = *scenario->supply;
    lifted.sources.items = NEW_ARRAY(evaluation->arena, struct node_source, lifted.sources.count);
    memcpy(lifted.sources.items, scenario->supply->sources.items,
           lifted.sources.count * sizeof *lifted.sources.items);
    const struct node_source *present = &scenario->supply->sources.items[index];
    struct node_source *source = &lifted.sources.items[index];
    struct scenario raised = *scenario;
    raised.supply = &lifted;
    for (enum cost cost = 0; cost < COST_IN_FLIGHT; cost++)
        source->room[cost] = AMOUNT_LIMIT;
    struct growth growth = forecast_growth(evaluation, &raised);
    if (growth.forecast != FORECAST_COMPLETES)
        return false;
    struct fix fix = {FIX_NODE_LIMIT, .pool = source->name,
                      .setting = !source->pool             ? "the maximum size of node group"
                                 : source->pool->is_static ? "the replicas of NodePool"
                                                           : "the limits of NodePool"};
    for (enum cost cost = 0; cost < COST_IN_FLIGHT; cost++) {
        int64_t spent = growth.launches->most_spent[index][cost];
        source->room[cost] = max64(spent, present->room[cost]);
        if (spent > 0 && spent > present->room[cost])
            APPEND(evaluation->arena, fix.amounts, {NULL, COST_NAMES[cost], source->used[cost] + spent});
    }
    if (fix.amounts.count == 0 || forecast_growth(evaluation, &raised).forecast != FORECAST_COMPLETES)
        return false;
    if (!source->pool || source->pool->is_static) {
        fix.count = source->used[COST_NODES] + source->room[COST_NODES];
        fix.amounts.count = 0;
    }
    APPEND(evaluation->arena, finding->fixes, fix);
    return true;
}

void offer_node_limit(struct evaluation *evaluation, const struct scenario *scenario, struct finding *finding)
{
    if (finding->stall->namespace_limit && finding->stall->type != STALL_UNSCHEDULABLE)
        return;
    offer_vector offers = judged_offers(evaluation, scenario);
    for (size_t i = 0, tried = 0; i < offers.count && tried < MOST_LIMITS_TRIED; i++) {
        enum obstacle_type type = offers.items[i].obstacle.type;
        if (type != OBSTACLE_LIMIT && type != OBSTACLE_STATIC && type != OBSTACLE_MAX_SIZE)
            continue;
        tried++;
        if (offer_limit_of(evaluation, scenario, i, finding))
            return;
    }
}
