#include "server/admission/capacity.h"

#include "server/base/heap.h"

enum {
    WORKERS = 8,
    LARGE_BODY = 128 << 10,
    ORDINARY_PARSE_BYTES = 1 << 20,
    LARGE_PARSE_BYTES = 192 << 20,
    JUDGE_BYTES = 32 << 20,
    MOST_WAITING_BYTES = 64 << 20,
    WORTH_TRIMMING = 16 << 20,
};

void capacity_init(struct capacity *capacity)
{
    *capacity =
        (struct capacity){.large_review = PTHREAD_MUTEX_INITIALIZER, .lock = PTHREAD_MUTEX_INITIALIZER};
    sem_init(&capacity->workers, 0, WORKERS);
}

void allowance_take_worker(struct allowance *allowance)
{
    while (sem_wait(&allowance->capacity->workers) != 0)
        continue;
}

void allowance_return_worker(struct allowance *allowance)
{
    sem_post(&allowance->capacity->workers);
}

bool body_is_ordinary(size_t length)
{
    return length <= LARGE_BODY;
}

void allowance_make_large(struct allowance *allowance)
{
    pthread_mutex_lock(&allowance->capacity->large_review);
    allowance->large = allowance->holds_large_review = true;
}

void allowance_begin_parsing(struct allowance *allowance)
{
    allowance->arena->limit = allowance->large ? LARGE_PARSE_BYTES : ORDINARY_PARSE_BYTES;
    allowance->arena->at_limit = false;
}

void allowance_begin_judging(struct allowance *allowance)
{
    allowance->arena->limit = allowance->arena->reserved + JUDGE_BYTES;
}

static void let_next_large_review_begin(struct allowance *allowance)
{
    if (allowance->holds_large_review)
        pthread_mutex_unlock(&allowance->capacity->large_review);
    allowance->holds_large_review = false;
}

bool allowance_begin_calls(struct allowance *allowance)
{
    if (!allowance->holds_large_review)
        return true;
    struct capacity *capacity = allowance->capacity;
    pthread_mutex_lock(&capacity->lock);
    bool fits = capacity->waiting_bytes + allowance->arena->reserved <= MOST_WAITING_BYTES;
    allowance->waiting_bytes = fits ? allowance->arena->reserved : 0;
    capacity->waiting_bytes += allowance->waiting_bytes;
    pthread_mutex_unlock(&capacity->lock);
    if (fits)
        let_next_large_review_begin(allowance);
    return fits;
}

void allowance_release(struct allowance *allowance)
{
    bool much = allowance->large && allowance->arena->reserved > WORTH_TRIMMING;
    arena_reset(allowance->arena);
    if (much)
        heap_trim();
    if (allowance->waiting_bytes) {
        pthread_mutex_lock(&allowance->capacity->lock);
        allowance->capacity->waiting_bytes -= allowance->waiting_bytes;
        pthread_mutex_unlock(&allowance->capacity->lock);
        allowance->waiting_bytes = 0;
    }
    let_next_large_review_begin(allowance);
}
