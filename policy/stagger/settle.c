/* Updates a queue: frees the places of finished rollouts, and drops expired entries. */
#include "policy/base/timestamp.h"
#include "policy/stagger/rollout.h"

/* A client that was held up this long keeps its position and its count of retries. */
#define WAITER_MEMORY_MS (30 * SECOND_MS)
/* Repeated reviews of one write follow each other at once. */
#define REPEAT_MEMORY_MS (15 * SECOND_MS)
/* Helm's default timeout, so the longest gap between two writes of one operation. */
#define OPERATION_MEMORY_MS (5 * MINUTE_MS)
/* A write that the watch does not show by then was never stored, or its workload is gone. */
#define UNSEEN_MS (10 * SECOND_MS)
/* From a hook's end to Helm's next write. */
#define FOLLOW_MS (3 * SECOND_MS)
/* Later times were written by a wrong clock. */
#define CLOCK_ERROR_MS (5 * SECOND_MS)

static void settle_place(struct queue *queue, struct started *started, const struct cluster *cluster,
                         int64_t now_ms)
{
    enum rollout_progress progress = rollout_progress(&started->rollout, cluster);
    int64_t elapsed_ms = now_ms - started->at_ms;
    if (progress == ROLLOUT_RUNNING) {
        queue->typical_ms = max64(queue->typical_ms, elapsed_ms);
    } else if (progress == ROLLOUT_OVER || elapsed_ms >= UNSEEN_MS) {
        queue->typical_ms = max64(0, min64(queue->typical_ms, elapsed_ms));
        started->place_until_ms =
            started->rollout.leads ? min64(started->place_until_ms, now_ms + FOLLOW_MS) : 0;
    }
}

static bool worth_keeping(const struct started *started, int64_t now_ms)
{
    bool operation = started->open && started->rollout.turn != started->rollout.change;
    return started->at_ms <= now_ms + CLOCK_ERROR_MS &&
           (started->place_until_ms > now_ms ||
            now_ms - started->at_ms < (operation ? OPERATION_MEMORY_MS : REPEAT_MEMORY_MS));
}

void queue_settle(struct queue *queue, const struct cluster *cluster, int64_t now_ms)
{
    size_t kept = 0;
    FOR_EACH (started, queue->started) {
        if (started->place_until_ms > now_ms)
            settle_place(queue, started, cluster, now_ms);
        if (worth_keeping(started, now_ms))
            queue->started.items[kept++] = *started;
    }
    queue->started.count = kept;

    kept = 0;
    FOR_EACH (waiter, queue->waiting)
        if (waiter->since_ms <= now_ms + CLOCK_ERROR_MS && now_ms <= waiter->due_ms + WAITER_MEMORY_MS)
            queue->waiting.items[kept++] = *waiter;
    queue->waiting.count = kept;

    if (queue->last_ms > now_ms + CLOCK_ERROR_MS)
        queue->last_ms = now_ms;
    if (!queue->waiting.count)
        queue->overflowed = 0;
    if (!queue->waiting.count && !queue_running(queue, now_ms))
        queue->typical_ms = 0;
}
