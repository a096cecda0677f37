#include "policy/stagger/turn_estimate.h"

#include "policy/base/timestamp.h"

#define FIRST_GUESS_MS (2 * SECOND_MS)
#define OVERDUE_MS (2 * SECOND_MS)

/* The turns that count against the group's limit, and when each is likely to end. */
struct places {
    struct held_place {
        uint64_t turn;
        int64_t free_ms;
    } items[QUEUE_MOST_STARTED];
    size_t count;
};

bool same_workload(const struct rollout *a, const struct rollout *b)
{
    return a->object.kind == b->object.kind && text_equal(a->object.name, b->object.name) &&
           text_equal(a->object.ns, b->object.ns);
}

bool waiter_expected(const struct waiter *waiter, int64_t now_ms)
{
    return now_ms <= waiter->due_ms + OVERDUE_MS;
}

static int64_t typical_ms(const struct queue *queue)
{
    return max64(queue->typical_ms, FIRST_GUESS_MS);
}

/* A change replaces its own workload's rollout, so it does not wait for that one. */
static void find_places(const struct queue *queue, const struct rollout *own, int64_t now_ms,
                        struct places *places)
{
    places->count = 0;
    FOR_EACH (started, queue->started) {
        const struct rollout *other = &started->rollout;
        if (started->place_until_ms <= now_ms ||
            (own && (own->turn == other->turn || same_workload(own, other))))
            continue;
        struct held_place *place = places->items;
        while (place < places->items + places->count && place->turn != other->turn)
            place++;
        if (place == places->items + places->count)
            places->items[places->count++] = (struct held_place){.turn = other->turn};
        int64_t end_ms = max64(started->at_ms + typical_ms(queue), now_ms + SECOND_MS);
        place->free_ms = max64(place->free_ms, min64(end_ms, started->place_until_ms));
    }
}

/* Waits for a place from `start_ms` on, takes it, and gives the time of that. */
static int64_t take_place(struct places *places, int64_t limit, int64_t start_ms, int64_t duration_ms)
{
    while ((int64_t)places->count >= limit) {
        struct held_place *first = places->items;
        FOR_EACH (place, *places)
            if (place->free_ms < first->free_ms)
                first = place;
        start_ms = max64(start_ms, first->free_ms);
        *first = places->items[--places->count];
    }
    places->items[places->count++] = (struct held_place){.free_ms = start_ms + duration_ms};
    return start_ms;
}

struct turn_estimate estimate_turn(const struct queue *queue, const struct stagger_group *group,
                                   const struct rollout *rollout, size_t position, int64_t now_ms)
{
    int64_t interval_ms = group->interval_ms, limit = group->max_concurrent;
    int64_t duration_ms = min64(typical_ms(queue), group->timeouts.rollout_timeout_ms);
    struct places places;
    find_places(queue, rollout, now_ms, &places);
    int64_t spaced_ms = interval_ms && queue->last_ms ? max64(now_ms, queue->last_ms + interval_ms) : now_ms;
    struct turn_estimate estimate = {.running = (int64_t)places.count,
                                     .clear = spaced_ms - now_ms <= QUEUE_LONGEST_PAUSE_MS,
                                     .spaced_ms = spaced_ms,
                                     .paced_ms = spaced_ms,
                                     .likely_ms = spaced_ms};
    for (size_t i = 0; i < position; i++) {
        const struct waiter *other = &queue->waiting.items[i];
        if (other->overflow || !waiter_expected(other, now_ms))
            continue;
        estimate.ahead++;
        if (interval_ms && spaced_ms + interval_ms > other->due_ms)
            estimate.clear = false;
        int64_t start_ms = max64(estimate.likely_ms, other->due_ms);
        if (limit)
            start_ms = take_place(&places, limit, start_ms, duration_ms);
        if (interval_ms)
            estimate.likely_ms = start_ms + interval_ms;
        /* Under a limit, a waiter is due when it next looks for a place, which may be before or after its
         * turn. */
        estimate.paced_ms = limit ? estimate.paced_ms + interval_ms : estimate.likely_ms;
    }
    if (limit) {
        estimate.likely_ms = take_place(&places, limit, estimate.likely_ms, duration_ms);
        estimate.clear = estimate.clear && estimate.running + estimate.ahead < limit;
    }
    return estimate;
}

int64_t queue_waiting(const struct queue *queue, int64_t now_ms)
{
    int64_t count = 0;
    FOR_EACH (waiter, queue->waiting)
        count += waiter_expected(waiter, now_ms);
    return count;
}

int64_t queue_running(const struct queue *queue, int64_t now_ms)
{
    struct places places;
    find_places(queue, NULL, now_ms, &places);
    return (int64_t)places.count;
}
