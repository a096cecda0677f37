/* Findings as values: their copies, and what their forecasts amount to. */
#include "policy/headroom/explain/diagnosis.h"
#include "policy/headroom/headroom.h"

static void *copy_bytes(struct arena *arena, const void *bytes, size_t size)
{
    return size ? memcpy(arena_alloc(arena, 1, size), bytes, size) : NULL;
}

#define COPY_ITEMS(arena, array)                                                                             \
    ((array).items = copy_bytes(arena, (array).items, (array).count * sizeof *(array).items))
#define COPY_VECTOR(arena, vector) (COPY_ITEMS(arena, vector), (vector).capacity = (vector).count)

static void copy_remarks(remark_vector *remarks, struct arena *arena)
{
    COPY_VECTOR(arena, *remarks);
    FOR_EACH (remark, *remarks) {
        remark->name = arena_copy(arena, remark->name);
        remark->other = arena_copy(arena, remark->other);
    }
}

static const struct stall_diagnosis *copy_diagnosis(const struct stall_diagnosis *stall, struct arena *arena)
{
    struct stall_diagnosis *copy = copy_bytes(arena, stall, sizeof *stall);
    copy->rejection = arena_copy(arena, stall->rejection);
    COPY_VECTOR(arena, copy->fit_error.resources);
    COPY_VECTOR(arena, copy->quotas);
    COPY_VECTOR(arena, copy->pending_names);
    for (size_t i = 0; i < FIX_CANDIDATES; i++)
        COPY_VECTOR(arena, copy->closest[i].shortages);
    return copy;
}

struct finding finding_copy(const struct finding *finding, struct arena *arena)
{
    struct finding copy = *finding;
    copy_remarks(&copy.reason_data, arena);
    copy_remarks(&copy.note_data, arena);
    copy.stall = copy.stall ? copy_diagnosis(copy.stall, arena) : NULL;
    COPY_ITEMS(arena, copy.needed.extended);
    COPY_VECTOR(arena, copy.fixes);
    FOR_EACH (fix, copy.fixes)
        COPY_VECTOR(arena, fix->amounts);
    return copy;
}

struct finding finding_without_data(const struct finding *finding)
{
    struct finding copy = *finding;
    copy.workload = copy.current = NULL;
    copy.reason_data = copy.note_data = (remark_vector){0};
    copy.stall = NULL;
    copy.needed = (struct usage){0};
    FOR_EACH (fix, copy.fixes)
        fix->amounts.count = 0;
    return copy;
}

enum forecast forecast_worst(enum forecast a, enum forecast b)
{
    if (a == FORECAST_STALLS || b == FORECAST_STALLS)
        return FORECAST_STALLS;
    return a == FORECAST_COMPLETES ? b : a;
}

bool finding_is_routine(const struct finding *finding)
{
    return finding->verdict == VERDICT_AT_RISK && finding->forecast == FORECAST_COMPLETES &&
           (finding->cause == CAUSE_PLACEMENT || finding->cause == CAUSE_AUTOSCALED_PODS ||
            finding->cause == CAUSE_WORK_BUDGET || finding->cause == CAUSE_NEEDS_NEW_NODE);
}

void finding_put_at_risk(struct finding *finding, struct remark reason, struct arena *arena)
{
    APPEND(arena, finding->reason_data, reason);
    memmove(finding->reason_data.items + 1, finding->reason_data.items,
            (finding->reason_data.count - 1) * sizeof reason);
    finding->reason_data.items[0] = reason;
    finding->verdict = VERDICT_AT_RISK;
    finding->forecast = FORECAST_NONE;
}
