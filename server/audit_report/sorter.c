#include "server/audit_report/sorter.h"

#include <stdlib.h>

#ifdef FUZZING
enum { RUN_RECORDS = 3, WINDOW_RECORDS = 2 }; /* so that a few lines reach the merge */
#else
enum { RUN_RECORDS = 1 << 14, WINDOW_RECORDS = 32 };
#endif

struct run_cursor {
    uint64_t offset, end;
    size_t at, count;
    struct audit_record window[WINDOW_RECORDS];
};

#define COMPARE_BY(field)                                                                                    \
    if (a->field != b->field)                                                                                \
    return a->field < b->field ? -1 : 1

/* 0 for copies. */
static int compare_keys(const struct audit_record *a, const struct audit_record *b)
{
    COMPARE_BY(group);
    COMPARE_BY(rank);
    COMPARE_BY(time_ms);
    COMPARE_BY(type);
    COMPARE_BY(identity);
    return 0;
}

/*
 * Records with equal keys may still differ. Ordering them as they were read makes the same one count
 * always.
 */
static int compare(const void *left, const void *right)
{
    const struct audit_record *a = left, *b = right;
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

void sorter_add(struct sorter *sorter, struct audit_record record, uint64_t group, int64_t rank)
{
    if (!sorter->run)
        sorter->run = NEW_ARRAY(sorter->arena, struct audit_record, RUN_RECORDS);
    record.group = group;
    record.rank = rank;
    sorter->run[sorter->run_length++] = record;
    if (sorter->run_length == RUN_RECORDS)
        end_run(sorter);
}

/* False at the end of its run. */
static bool advance(struct run_cursor *cursor, struct spill *spill)
{
    if (++cursor->at < cursor->count)
        return true;
    cursor->at = 0;
    cursor->count = (size_t)min64(WINDOW_RECORDS,
                                  (int64_t)((cursor->end - cursor->offset) / sizeof(struct audit_record)));
    spill_read(spill, cursor->offset, cursor->window, cursor->count * sizeof(struct audit_record));
    cursor->offset += cursor->count * sizeof(struct audit_record);
    return cursor->count > 0;
}

static bool precedes(const struct run_cursor *a, const struct run_cursor *b)
{
    return compare(&a->window[a->at], &b->window[b->at]) < 0;
}

static void sift_down(struct run_cursor **heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], heap[at]))
            return;
        struct run_cursor *moved = heap[at];
        heap[at] = heap[child];
        heap[child] = moved;
    }
}

int64_t sorter_drain(struct sorter *sorter, void (*take)(void *context, const struct audit_record *record),
                     void *context)
{
    end_run(sorter);
    const uint64_t run_bytes = RUN_RECORDS * sizeof(struct audit_record),
                   length = spill_length(&sorter->spill);
    size_t count = (size_t)((length + run_bytes - 1) / run_bytes);
    struct run_cursor **heap = NEW_ARRAY(sorter->arena, struct run_cursor *, count);
    for (size_t i = count; i-- > 0;) {
        heap[i] = NEW(sorter->arena, struct run_cursor);
        heap[i]->offset = i * run_bytes;
        heap[i]->end = i + 1 < count ? (i + 1) * run_bytes : length;
        advance(heap[i], &sorter->spill);
        sift_down(heap, count, i);
    }

    int64_t copies = 0;
    struct audit_record last = {.time_ms = INT64_MIN};
    while (count > 0 && !spill_failed(&sorter->spill)) {
        const struct audit_record *record = &heap[0]->window[heap[0]->at];
        if (compare_keys(record, &last) == 0)
            copies++;
        else
            take(context, record);
        last = *record;
        if (!advance(heap[0], &sorter->spill))
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    sorter->failed |= spill_failed(&sorter->spill);
    spill_free(&sorter->spill);
    return copies;
}
