#include "server/audit_report/sorter.h"

#include <stdlib.h>

#ifdef FUZZING
enum { RUN_FACTS = 3, WINDOW_FACTS = 2 }; /* so that a few lines reach the merge */
#else
enum { RUN_FACTS = 1 << 14, WINDOW_FACTS = 32 };
#endif

struct cursor {
    uint64_t offset, end;
    size_t at, count;
    struct fact window[WINDOW_FACTS];
};

#define COMPARE_BY(field)                                                                                    \
    if (a->field != b->field)                                                                                \
    return a->field < b->field ? -1 : 1

/* 0 for copies. */
static int compare_keys(const struct fact *a, const struct fact *b)
{
    COMPARE_BY(group);
    COMPARE_BY(rank);
    COMPARE_BY(time_ms);
    COMPARE_BY(type);
    COMPARE_BY(identity);
    return 0;
}

/* Lines that pass for copies may differ. The first that was read then counts, however the runs fall. */
static int compare(const void *left, const void *right)
{
    const struct fact *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : (a->details_at > b->details_at) - (a->details_at < b->details_at);
}

static void end_run(struct sorter *sorter)
{
    if (sorter->run_length > 0)
        qsort(sorter->run, sorter->run_length, sizeof *sorter->run, compare);
    for (size_t i = 0; i < sorter->run_length; i++)
        spill_append(&sorter->spill, &sorter->run[i], sizeof *sorter->run);
    sorter->run_length = 0;
}

void sorter_add(struct sorter *sorter, struct fact fact, uint64_t group, int64_t rank)
{
    if (!sorter->run)
        sorter->run = NEW_ARRAY(sorter->arena, struct fact, RUN_FACTS);
    fact.group = group;
    fact.rank = rank;
    sorter->run[sorter->run_length++] = fact;
    if (sorter->run_length == RUN_FACTS)
        end_run(sorter);
}

/* False at the end of its run. */
static bool advance(struct cursor *cursor, struct spill *spill)
{
    if (++cursor->at < cursor->count)
        return true;
    cursor->at = 0;
    cursor->count =
        (size_t)min64(WINDOW_FACTS, (int64_t)((cursor->end - cursor->offset) / sizeof(struct fact)));
    spill_read(spill, cursor->offset, cursor->window, cursor->count * sizeof(struct fact));
    cursor->offset += cursor->count * sizeof(struct fact);
    return cursor->count > 0;
}

static bool precedes(const struct cursor *a, const struct cursor *b)
{
    return compare(&a->window[a->at], &b->window[b->at]) < 0;
}

static void sift_down(struct cursor **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], heap[at]))
            return;
        struct cursor *moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

int64_t sorter_drain(struct sorter *sorter, void (*take)(void *context, const struct fact *fact),
                     void *context)
{
    end_run(sorter);
    const uint64_t run_bytes = RUN_FACTS * sizeof(struct fact), length = spill_length(&sorter->spill);
    size_t count = (size_t)((length + run_bytes - 1) / run_bytes);
    struct cursor **heap = NEW_ARRAY(sorter->arena, struct cursor *, count);
    for (size_t i = count; i-- > 0;) {
        heap[i] = NEW(sorter->arena, struct cursor);
        heap[i]->offset = i * run_bytes;
        heap[i]->end = i + 1 < count ? (i + 1) * run_bytes : length;
        advance(heap[i], &sorter->spill);
        sift_down(heap, count, i);
    }

    int64_t copies = 0;
    struct fact last = {.time_ms = INT64_MIN};
    while (count > 0 && !spill_failed(&sorter->spill)) {
        const struct fact *fact = &heap[0]->window[heap[0]->at];
        if (compare_keys(fact, &last) == 0)
            copies++;
        else
            take(context, fact);
        last = *fact;
        if (!advance(heap[0], &sorter->spill))
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    sorter->failed |= spill_failed(&sorter->spill);
    spill_free(&sorter->spill);
    return copies;
}
