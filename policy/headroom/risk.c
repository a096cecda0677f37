#include "policy/headroom/risk.h"

#include "policy/headroom/autoscaler.h"
#include "policy/headroom/awaited.h"

enum { SHARE_OF_BUDGET = 8 };

static const struct {
    enum hope hope;
    struct doubt doubt;
} RISKS[] = {
    {HOPE_HOLDS_LAPSE, {"held-room", "a change that was admitted a moment ago may take the room"}},
    {HOPE_UNWANTED_GO,
     {"deleted-owner", "it needs room that comes free only when the pods of a deleted owner are gone"}},
    {HOPE_RELEASE_DROPS,
     {"release-room", "it needs room that other workloads of its Helm release hold, and finishes only if the "
                      "release deletes or shrinks them (`berth check --helm` can tell)"}},
    {HOPE_TAINTS_LIFT,
     {"taint", "it needs a node that has recovered or been uncordoned, and has yet to lose its taint"}},
    {HOPE_NOT_MUTATED,
     {"mutated-pods", "another webhook added sidecars or requests to its present pods, and the new ones may "
                      "not fit with them"}},
    {HOPE_LOW_DEFAULTS,
     {"limit-range", "its LimitRanges give different defaults, and it finishes only with some of them"}},
    {HOPE_JOBS_END, {"running-job", "it needs room that comes free only when a running Job ends"}},
    {HOPE_TAINTS_TOLERATED,
     {"taint", "it needs a node whose taint is named after a resource that it requests, which only some "
               "clusters tolerate for it"}},
    {HOPE_PENDING_STAY, {"pending-pods", "pods that are Pending now may take the room first"}},
    {HOPE_QUOTA_SETTLES,
     {"quota", "a ResourceQuota's recorded use differs from its pods', and it fits only the lower"}},
    {HOPE_WIDE_PREEMPTION, {"preemption", "it needs the scheduler to preempt just the right pods"}},
    {HOPE_NODES_RECOVER, {"node-not-ready", "it needs a node that is not Ready"}},
    {HOPE_FILLED_LATE,
     {"placement", "one of its pods has no node, and may get one only once the others are replaced"}},
};

static bool helps(struct trial *trial, struct scenario scenario, unsigned hopes, bool already_may_finish)
{
    scenario.hopes = hopes;
    return already_may_finish ? may_stall(trial, &scenario) == ANSWER_NO
                              : may_finish(trial, &scenario) == ANSWER_YES;
}

static struct doubt name_new_node(struct trial *trial, const struct pod_spec *spec, enum answer finishes)
{
    const char *needs = finishes == ANSWER_YES ? "may need" : "needs";
    const struct node_seat *seat = awaited_seat(absent_seats(trial->evidence, trial->rules, trial->arena),
                                                trial->evidence->cluster, spec, NULL);
    if (seat)
        return (struct doubt){
            "expected-node",
            arena_printf(trial->arena, "it %s an expected node that has yet to join", needs)};
    const char *provider = node_provider(trial->evidence, trial->rules, spec, trial->arena);
    if (!provider)
        return (struct doubt){0};
    return (struct doubt){"needs-new-node",
                          arena_printf(trial->arena, "it %s a new node, which %s", needs, provider)};
}

struct doubt risk_name(struct trial *trial, const struct scenario *scenario, const struct pod_spec *spec,
                       enum answer stalls)
{
    unsigned consulted = trial->consulted, so_far = 0;
    trial_allow(trial, SHARE_OF_BUDGET);
    enum answer finishes = may_finish(trial, scenario);
    for (size_t i = 0; i < COUNT_OF(RISKS); i++)
        if (consulted & RISKS[i].hope && helps(trial, *scenario, RISKS[i].hope, finishes == ANSWER_YES))
            return RISKS[i].doubt;
    for (size_t i = 0; finishes == ANSWER_NO && i < COUNT_OF(RISKS); i++) {
        so_far |= consulted & RISKS[i].hope;
        if (consulted & RISKS[i].hope && so_far != RISKS[i].hope && helps(trial, *scenario, so_far, false))
            return RISKS[i].doubt;
    }
    struct doubt new_node = stalls == ANSWER_YES ? name_new_node(trial, spec, finishes) : (struct doubt){0};
    if (new_node.cause && (finishes != ANSWER_YES || helps(trial, *scenario, HOPE_NEW_NODE, true)))
        return new_node;
    if (stalls != ANSWER_YES || finishes != ANSWER_YES)
        return (struct doubt){"work-budget",
                              "room is tight, and there are too many ways to place its pods to try them all"};
    if (scenario->parts.count > 1)
        return (struct doubt){
            "placement", "it depends on where pods land, and on which of the release's workloads goes first"};
    return (struct doubt){"placement", "it depends on where pods land and on which old ones stop first"};
}
