/* Objects to the changes whose findings count as a refusal (strictness.h), and warns of the other bad ones.
 */
#include "policy/admission/checks.h"

static bool stands(const struct judged_change *change)
{
    return change->finding.refused && !change->rule;
}

static void excuse_unconfirmed(struct decision *decision, struct judged_change *change)
{
    /* Whoever refuses `unknown` has asked for refusals while Berth is cut off. */
    const char *why = change->finding.verdict == VERDICT_UNKNOWN ? NULL : decision->request.unconfirmed;
    why = why ? why : missing_right(decision);
    if (!why)
        return;
    change->rule = RULE_UNCONFIRMED;
    APPEND(decision->arena, change->finding.notes, why);
}

static void warn(struct decision *decision, const struct judged_change *change)
{
    const struct finding *finding = &change->finding;
    if (finding_is_routine(finding) && !finding->refused)
        return;
    if (!decision->refusal && (finding->verdict != VERDICT_FITS || finding->refused))
        warnings_add_verdict(&decision->warnings, finding);
    warnings_add_notes(&decision->warnings, finding);
    enum rule rule = change->rule ? change->rule : decision->rule;
    if (finding->refused && !decision->refusal)
        warnings_add(&decision->warnings, "admitted because %s",
                     rule ? RULES[rule].because : "the mode is warn: enforce would refuse it");
}

void check_headroom(struct decision *decision)
{
    text_vector texts = {0};
    FOR_EACH (change, decision->changes) {
        if (stands(change))
            excuse_unconfirmed(decision, change);
        if (stands(change))
            APPEND(decision->arena, texts, finding_text(&change->finding, decision->arena));
    }
    if (texts.count)
        decision_object(
            decision, (struct objection){.message = arena_join(decision->arena, text_list_of(texts), "\n")});
    FOR_EACH (change, decision->changes)
        warn(decision, change);
}
