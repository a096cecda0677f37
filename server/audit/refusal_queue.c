#include "server/audit/refusal_queue.h"

static bool is_same(const struct queued_refusal *a, const struct queued_refusal *b)
{
    return a->imposed == b->imposed && text_equal(a->workload.name, b->workload.name) &&
           text_equal(a->workload.kind, b->workload.kind) && text_equal(a->ns, b->ns);
}

void refusal_queue_add(struct refusal_queue *queue, const struct queued_refusal *refusal)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t at = queue->taken;
    while (at < queue->added && !is_same(&queue->ring[at % REFUSAL_QUEUE_LENGTH], refusal))
        at++;
    if (at - queue->taken < REFUSAL_QUEUE_LENGTH) {
        queue->ring[at % REFUSAL_QUEUE_LENGTH] = *refusal;
        queue->added += at == queue->added;
    }
    pthread_mutex_unlock(&queue->lock);
}

bool refusal_queue_take(struct refusal_queue *queue, struct queued_refusal *refusal)
{
    pthread_mutex_lock(&queue->lock);
    bool any = queue->taken < queue->added;
    if (any)
        *refusal = queue->ring[queue->taken++ % REFUSAL_QUEUE_LENGTH];
    pthread_mutex_unlock(&queue->lock);
    return any;
}

uint64_t refusal_queue_changes(struct refusal_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    uint64_t added = queue->added;
    pthread_mutex_unlock(&queue->lock);
    return added;
}
