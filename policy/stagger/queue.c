#include "policy/stagger/queue.h"

#include "policy/base/timestamp.h"
#include "policy/stagger/forecast.h"

struct asking {
    struct queue *queue;
    const struct stagger_group *group;
    const struct rollout *rollout;
    int64_t now_ms;
    struct arena *arena;
    size_t position; /* the count of waiters for a newcomer */
    struct forecast forecast;
};

#define REMOVE_AT(vector, index)                                                                             \
    memmove((vector).items + (index), (vector).items + (index) + 1,                                          \
            (--(vector).count - (index)) * sizeof *(vector).items)

/* 0, 1/2, 1/4, 3/4, 1/8 and so on of the window: even, however many turn out to come. */
static int64_t spread(int64_t index, int64_t window_ms)
{
    int64_t offset_ms = 0;
    for (; index > 0; index /= 2) {
        window_ms /= 2;
        offset_ms += index % 2 * window_ms;
    }
    return offset_ms;
}

static int64_t seconds_up(int64_t duration_ms)
{
    return max64(1, (duration_ms + SECOND_MS - 1) / SECOND_MS) * SECOND_MS;
}

static int64_t seconds_down(int64_t duration_ms)
{
    return duration_ms / SECOND_MS * SECOND_MS;
}

static struct turn answer(const struct asking *asking, enum turn_outcome outcome, int64_t wait_ms)
{
    return (struct turn){outcome, wait_ms, asking->forecast.ahead, asking->forecast.running};
}

static bool is_waiting(const struct asking *asking)
{
    return asking->position < asking->queue->waiting.count;
}

static void leave(const struct asking *asking)
{
    if (is_waiting(asking))
        REMOVE_AT(asking->queue->waiting, asking->position);
}

/* The oldest goes, of those without a place if there are any. */
static void make_room(struct queue *queue, int64_t now_ms)
{
    size_t oldest = 0;
    while (oldest < queue->started.count && queue->started.items[oldest].place_until_ms > now_ms)
        oldest++;
    if (oldest == queue->started.count)
        oldest = 0;
    REMOVE_AT(queue->started, oldest);
}

static void record_start(const struct asking *asking, int64_t at_ms, bool new_turn)
{
    struct queue *queue = asking->queue;
    FOR_EACH (earlier, queue->started) {
        if (same_workload(&earlier->rollout, asking->rollout))
            earlier->place_until_ms = 0;
        if (earlier->rollout.turn == asking->rollout->turn) {
            earlier->open = earlier->open && !new_turn;
            earlier->rollout.leads = false;
        }
    }
    if (queue->started.count == QUEUE_MOST_STARTED)
        make_room(queue, asking->now_ms);
    APPEND(asking->arena, queue->started,
           {*asking->rollout, at_ms, at_ms + asking->group->patience.rollout_timeout_ms, .open = true});
}

/* An operation writes each workload once, so a second change to one begins another operation. */
static bool share_turn(const struct asking *asking, struct turn *turn)
{
    const struct rollout *rollout = asking->rollout;
    const struct started *sibling = NULL;
    bool repeated = false, rewritten = false;
    FOR_EACH (started, asking->queue->started) {
        if (!started->open || started->rollout.turn != rollout->turn)
            continue;
        sibling = started;
        repeated = repeated || started->rollout.change == rollout->change;
        rewritten = rewritten || same_workload(&started->rollout, rollout);
    }
    if (!sibling || (rewritten && !repeated))
        return false;
    int64_t pause_ms = max64(0, min64(sibling->at_ms - asking->now_ms, QUEUE_LONGEST_PAUSE_MS));
    if (!repeated)
        record_start(asking, asking->now_ms + pause_ms, false);
    *turn = answer(asking, TURN_SHARED, pause_ms);
    return true;
}

static struct turn start_in_turn(const struct asking *asking)
{
    int64_t at_ms = asking->forecast.spaced_ms;
    leave(asking);
    record_start(asking, at_ms, true);
    asking->queue->last_ms = at_ms;
    return answer(asking, TURN_STARTS, at_ms - asking->now_ms);
}

static struct turn give_up(const struct asking *asking)
{
    leave(asking);
    if (asking->group->patience.refuse_overflow)
        return answer(asking, TURN_REFUSED, seconds_up(asking->forecast.likely_ms - asking->now_ms));
    record_start(asking, asking->now_ms, true);
    /* Turns that were promised stand: moving them would push their waiters past the maximum as well. */
    bool promised = false;
    FOR_EACH (waiter, asking->queue->waiting)
        promised = promised || (!waiter->overflow && waiter_expected(waiter, asking->now_ms));
    if (!promised)
        asking->queue->last_ms = max64(asking->queue->last_ms, asking->now_ms);
    return answer(asking, TURN_OVERFLOW, 0);
}

static struct turn delay(const struct asking *asking, struct waiter waiter, int64_t wait_ms)
{
    if (wait_ms < SECOND_MS)
        return give_up(asking);
    waiter.due_ms = asking->now_ms + wait_ms;
    waiter.retries++;
    if (is_waiting(asking))
        asking->queue->waiting.items[asking->position] = waiter;
    else
        APPEND(asking->arena, asking->queue->waiting, waiter);
    return answer(asking, TURN_DELAYED, wait_ms);
}

/* Nobody knows when a place comes free, so the retries that are left have to reach to the end of the wait. */
static int64_t wait_for_place(const struct asking *asking, const struct waiter *waiter)
{
    const struct forecast *forecast = &asking->forecast;
    int64_t paced_ms = forecast->paced_ms - asking->now_ms, likely_ms = forecast->likely_ms - asking->now_ms;
    int64_t left_ms = seconds_down(waiter->latest_ms - asking->now_ms);
    int64_t shortest_ms = left_ms >> (QUEUE_MOST_RETRIES - 1 - waiter->retries);
    int64_t wait_ms =
        min64(seconds_up(max64(shortest_ms, likely_ms > left_ms ? left_ms / 2 : likely_ms)), left_ms);
    return paced_ms > 0 ? max64(wait_ms, seconds_up(paced_ms)) : wait_ms;
}

static struct turn wait_for_turn(const struct asking *asking, struct waiter waiter)
{
    const struct forecast *forecast = &asking->forecast;
    const struct stagger_patience *patience = &asking->group->patience;
    int64_t now_ms = asking->now_ms, end_ms = waiter.since_ms + patience->max_wait_ms;
    if (waiter.overflow || waiter.retries >= QUEUE_MOST_RETRIES || now_ms >= end_ms)
        return give_up(asking);
    if (forecast->paced_ms > end_ms) {
        if (patience->refuse_overflow)
            return give_up(asking);
        waiter.overflow = true;
        return delay(asking, waiter, seconds_down(spread(++asking->queue->overflowed, end_ms - now_ms)));
    }
    int64_t limit = asking->group->max_concurrent;
    if (limit && forecast->running + forecast->ahead >= limit)
        return delay(asking, waiter, wait_for_place(asking, &waiter));
    return delay(asking, waiter, seconds_up(min64(forecast->likely_ms, end_ms) - now_ms));
}

/* Those that never get a place go over the last quarter of the maximum wait, and not all at its end. */
static struct waiter newcomer(const struct asking *asking)
{
    const struct stagger_patience *patience = &asking->group->patience;
    int64_t early_ms =
        patience->refuse_overflow ? 0 : spread(asking->forecast.ahead, patience->max_wait_ms / 4);
    return (struct waiter){.turn = asking->rollout->turn,
                           .since_ms = asking->now_ms,
                           .latest_ms = asking->now_ms + patience->max_wait_ms - early_ms};
}

struct turn queue_ask(struct queue *queue, const struct stagger_group *group, const struct rollout *rollout,
                      int64_t now_ms, struct arena *arena)
{
    struct asking asking = {
        .queue = queue, .group = group, .rollout = rollout, .now_ms = now_ms, .arena = arena};
    struct turn turn;
    if (share_turn(&asking, &turn))
        return turn;
    while (is_waiting(&asking) && queue->waiting.items[asking.position].turn != rollout->turn)
        asking.position++;
    asking.forecast = forecast_turn(queue, group, rollout, asking.position, now_ms);
    if (asking.forecast.clear)
        return start_in_turn(&asking);
    if (!is_waiting(&asking))
        return queue->waiting.count == QUEUE_MOST_WAITING ? give_up(&asking)
                                                          : wait_for_turn(&asking, newcomer(&asking));
    struct waiter waiter = queue->waiting.items[asking.position];
    /* Another write of its operation, or a client that did not wait: no retry is used up. */
    if (waiter.due_ms - now_ms > QUEUE_LONGEST_PAUSE_MS)
        return answer(&asking, TURN_DELAYED,
                      seconds_up(min64(waiter.due_ms - now_ms, group->patience.max_wait_ms)));
    return wait_for_turn(&asking, waiter);
}

struct queue queue_copy(const struct queue *queue, struct arena *arena)
{
    struct queue copy = {
        .last_ms = queue->last_ms, .typical_ms = queue->typical_ms, .overflowed = queue->overflowed};
    FOR_EACH (started, queue->started)
        APPEND(arena, copy.started, *started);
    FOR_EACH (waiter, queue->waiting)
        APPEND(arena, copy.waiting, *waiter);
    return copy;
}
