#include "policy/stagger/pace.h"

struct group_pace {
    int64_t last_ms;  /* the latest start, or 0 */
    int64_t starting; /* starts that count against the limit */
    int64_t freed_ms; /* when the first of those times out */
};

static struct group_pace *pace_of(struct pace *pace, const char *name)
{
    struct group_pace *group = table_get(&pace->groups, name);
    if (!group) {
        group = NEW(pace->groups.arena, struct group_pace);
        group->freed_ms = INT64_MAX;
        table_put(&pace->groups, name, group);
    }
    return group;
}

void pace_count(struct pace *pace, struct paced_start start, bool unfinished, paced_starts *kept)
{
    struct group_pace *group = pace_of(pace, start.group);
    start.time_ms = min64(start.time_ms, pace->now_ms); /* the clock may have been set back */
    bool holds_place = unfinished && pace->now_ms < start.time_ms + start.hold_ms;
    group->last_ms = max64(group->last_ms, start.time_ms);
    group->starting += holds_place;
    if (holds_place)
        group->freed_ms = min64(group->freed_ms, start.time_ms + start.hold_ms);
    if (kept && (holds_place || pace->now_ms < start.time_ms + start.interval_ms))
        APPEND(pace->groups.arena, *kept, start);
}

bool pace_take_turn(struct pace *pace, const struct stagger_group *group, struct paced_start *start,
                    int64_t *next_ms)
{
    const struct group_pace *used = pace_of(pace, group->name);
    int64_t due_ms = used->last_ms ? used->last_ms + group->interval_ms : 0;
    bool full = group->max_concurrent && used->starting >= group->max_concurrent;
    if (full || due_ms > pace->now_ms) {
        *next_ms = min64(*next_ms, full ? max64(due_ms, used->freed_ms) : due_ms);
        return false;
    }
    *start = (struct paced_start){group->name, .time_ms = pace->now_ms, group->interval_ms,
                                  group->max_concurrent ? group->timeouts.rollout_timeout_ms : 0};
    pace_count(pace, *start, true, NULL);
    return true;
}
