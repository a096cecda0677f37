#include "policy/headroom/feature_gates.h"

enum { SHARE_OF_BUDGET = 4 };

static const struct {
    enum assumption on;
    const char *name;
} GATES[] = {
    {ASSUME_STOPS_TOGETHER, "MaxUnavailableStatefulSet"},
    {ASSUME_LATE_DEFAULTS, "PodLevelResourcesFixDefaulting"},
};

void add_gate_risks(struct evaluation *evaluation, const struct scenario *scenario, unsigned consulted,
                    remark_vector *reasons)
{
    for (size_t i = 0; i < COUNT_OF(GATES); i++) {
        if (!(consulted & GATES[i].on))
            continue;
        struct scenario gated = *scenario;
        gated.assumptions |= GATES[i].on;
        evaluation_allow(evaluation, SHARE_OF_BUDGET);
        if (may_stall(evaluation, &gated) != ANSWER_NO)
            APPEND(evaluation->arena, *reasons, REMARK(GATE_MAY_STALL, .name = GATES[i].name));
    }
}
