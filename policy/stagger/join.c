#include "policy/stagger/join.h"

#include "policy/cluster/evidence.h"

struct turn queue_join(struct queue *queue, const struct stagger_group *group, const struct rollout *rollout,
                       int64_t now_ms, struct arena *arena)
{
    struct turn shared = {.outcome = TURN_SHARED};
    FOR_EACH (started, queue->started)
        if (started->rollout.turn == rollout->turn && started->rollout.change == rollout->change)
            return shared;
    FOR_EACH (earlier, queue->started) {
        if (same_object(&earlier->rollout.object, &rollout->object))
            earlier->place_until_ms = 0;
        if (earlier->rollout.turn == rollout->turn)
            earlier->rollout.leads = false;
    }
    if (queue->started.count < QUEUE_MOST_STARTED)
        APPEND(arena, queue->started,
               {*rollout, now_ms, now_ms + group->timeouts.rollout_timeout_ms, .open = false});
    return shared;
}
