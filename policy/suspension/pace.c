#include "policy/suspension/pace.h"

struct lane {
    int64_t last_ms;  /* the latest start, or 0 */
    int64_t starting; /* workloads that hold a place */
    int64_t freed_ms; /* when the first of those runs out of time */
};

static struct lane *lane_of(struct pace *pace, const char *group)
{
    struct lane *lane = table_get(&pace->groups, group);
    if (!lane) {
        lane = NEW(pace->groups.arena, struct lane);
        lane->freed_ms = INT64_MAX;
        table_put(&pace->groups, group, lane);
    }
    return lane;
}

const struct workload *pace_workload(const struct cluster *cluster, const struct paced_start *start)
{
    const char *slash = strchr(start->name, '/');
    enum kind kind =
        text_starts_with(start->name, KINDS[KIND_DEPLOYMENT].name) ? KIND_DEPLOYMENT : KIND_STATEFUL_SET;
    return slash ? cluster_find(cluster, kind, start->ns, slash + 1) : NULL;
}

bool pace_count(struct pace *pace, const struct paced_start *start, bool unfinished)
{
    struct lane *lane = lane_of(pace, start->group);
    bool holds_place = unfinished && pace->now_ms < start->time_ms + start->hold_ms;
    lane->last_ms = max64(lane->last_ms, start->time_ms);
    lane->starting += holds_place;
    if (holds_place)
        lane->freed_ms = min64(lane->freed_ms, start->time_ms + start->hold_ms);
    return holds_place || pace->now_ms < start->time_ms + start->interval_ms;
}

bool pace_take_turn(struct pace *pace, const struct stagger_group *group, struct step *step, int64_t *next_ms)
{
    const struct lane *lane = lane_of(pace, group->name);
    int64_t due_ms = lane->last_ms ? lane->last_ms + group->interval_ms : 0;
    bool full = group->max_concurrent && lane->starting >= group->max_concurrent;
    if (full || due_ms > pace->now_ms) {
        *next_ms = min64(*next_ms, full ? max64(due_ms, lane->freed_ms) : due_ms);
        return false;
    }
    step->start = (struct paced_start){
        group->name,
        step->object.ns,
        arena_printf(pace->groups.arena, "%s/%s", KINDS[step->object.kind].name, step->object.name),
        pace->now_ms,
        group->interval_ms,
        group->max_concurrent ? group->timeouts.rollout_timeout_ms : 0};
    pace_count(pace, &step->start, true);
    return true;
}
