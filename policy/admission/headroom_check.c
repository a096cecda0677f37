/* Objects to the changes whose findings count as a refusal (strictness.h), and warns of the other bad ones.
 */
#include "policy/admission/checks.h"

static bool stands(const struct judged_change *change)
{
    return change->finding.refused && !change->rule;
}

static void excuse(struct decision *decision, struct judged_change *change)
{
    if (decision->request.sort == REQUEST_OF_RELEASE) {
        change->rule = RULE_RELEASE;
        return;
    }
    /* Whoever refuses `unknown` has asked for refusals while Berth is cut off. */
    const char *why = change->finding.verdict == VERDICT_UNKNOWN ? NULL : decision->request.unconfirmed;
    why = why ? why : missing_right(decision);
    if (!why)
        return;
    change->rule = RULE_UNCONFIRMED;
    APPEND(decision->arena, change->finding.notes, why);
}

/* Its release has had the warnings. One object adds to them only a stall that the rest of the release cannot
 * end. */
static bool adds_to_release(const struct finding *finding)
{
    FOR_EACH (reason, finding->reason_data)
        if (reason->type == REMARK_RELEASE_COULD_FREE)
            return false;
    return finding->verdict == VERDICT_STALLS;
}

static void warn(struct decision *decision, const struct judged_change *change)
{
    const struct finding *finding = &change->finding;
    if (!finding->refused && (decision->refusal || finding_is_routine(finding)))
        return;
    if (decision->request.sort == REQUEST_OF_RELEASE && !decision->request.helm_rollback &&
        !adds_to_release(finding))
        return;
    if (!decision->refusal && (finding->verdict != VERDICT_FITS || finding->refused))
        warnings_add_verdict(&decision->warnings, finding);
    warnings_add_notes(&decision->warnings, finding);
    enum rule rule = change->rule ? change->rule : decision->rule;
    if (finding->refused && !decision->refusal)
        warnings_add(&decision->warnings, "admitted because %s",
                     rule ? RULES[rule].because : "the mode is warn: enforce would refuse it");
}

static const char *refusal_text(const struct decision *decision)
{
    enum { MOST_WORKLOADS = 10 };
    const struct admission_request *request = &decision->request;
    struct arena *arena = decision->arena;
    text_vector texts = {0};
    size_t count = 0;
    bool only_hooks = request->sort == REQUEST_RELEASE;
    if (request->sort == REQUEST_RELEASE)
        APPEND(arena, texts,
               arena_printf(arena, "release %s/%s is refused before any hook runs or any workload changes.",
                            request->ns, request->name));
    FOR_EACH (change, decision->changes) {
        if (!stands(change))
            continue;
        only_hooks &= traits_of(change->finding.workload)->runs_to_completion;
        if (++count <= MOST_WORKLOADS)
            APPEND(arena, texts, finding_text(&change->finding, arena));
    }
    if (count > MOST_WORKLOADS)
        APPEND(arena, texts,
               arena_printf(arena, "`berth check --helm` lists the other %zu.", count - MOST_WORKLOADS));
    if (only_hooks)
        APPEND(arena, texts, "  Helm does not tell Berth of --no-hooks, so that needs the override too");
    return arena_join(arena, text_list_of(texts), "\n");
}

void check_headroom(struct decision *decision)
{
    bool objects = false;
    FOR_EACH (change, decision->changes) {
        if (stands(change))
            excuse(decision, change);
        objects |= stands(change);
    }
    if (objects)
        decision_object(decision, (struct objection){.message = refusal_text(decision)});
    /* The worst come first, since not all may fit. */
    FOR_EACH (change, decision->changes)
        if (change->finding.refused)
            warn(decision, change);
    FOR_EACH (change, decision->changes)
        if (!change->finding.refused)
            warn(decision, change);
}
