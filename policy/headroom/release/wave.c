#include "policy/headroom/release/wave.h"

enum { SHARE_FOR_ALL = 2, SHARE_FOR_NOTES = 16 };

typedef enum search_answer scenario_question(struct evaluation *evaluation, const struct scenario *scenario);

/* One use of the scratch arena: a question about the scenario, or else the judgement of one of its changes.
 */
struct simulation_call {
    struct evaluation *evaluation;
    struct scenario scenario;
    scenario_question *question;
    size_t subject;
    enum joint joint;
    enum search_answer answer;
    struct finding finding;
};

static void make_call(void *context)
{
    struct simulation_call *call = context;
    if (call->question)
        call->answer = call->question(call->evaluation, &call->scenario);
    else
        call->finding = judge_change(call->evaluation, call->scenario.changes, call->subject, call->joint);
}

static enum search_answer ask(struct release_evaluation *release, scenario_question *question,
                              struct scenario scenario, int64_t share)
{
    struct simulation_call call = {&release->evaluation, scenario, .question = question};
    evaluation_begin(call.evaluation);
    evaluation_allow(call.evaluation, share);
    arena_reset(call.evaluation->arena);
    return arena_attempt(call.evaluation->arena, make_call, &call) ? call.answer : ANSWER_OUT_OF_BUDGET;
}

static struct finding judge(struct release_evaluation *release, change_list changes, size_t subject,
                            enum joint joint)
{
    struct simulation_call call = {
        &release->evaluation, {.changes = changes}, .subject = subject, .joint = joint};
    arena_reset(call.evaluation->arena);
    /* Judging one workload that is known to fit costs little, so the release's limit does not apply to it. */
    int64_t limit = call.evaluation->limit;
    call.evaluation->limit = joint == JOINT_FITS_WITH_EASE ? 0 : limit;
    evaluation_begin(call.evaluation);
    bool affordable = !evaluation_exhausted(call.evaluation);
    bool judged = affordable && arena_attempt(call.evaluation->arena, make_call, &call);
    call.evaluation->limit = limit;
    if (judged)
        return finding_copy(&call.finding, release->arena);
    struct change change = changes.items[subject].change;
    struct finding finding = {change.desired, change.current, .verdict = VERDICT_AT_RISK,
                              .short_of_room = true};
    APPEND(release->arena, finding.reason_data,
           affordable ? REMARK(OUT_OF_MEMORY, ) : REMARK(RELEASE_OUT_OF_BUDGET, ));
    return finding;
}

static change_list all_changes(const struct release_evaluation *release)
{
    return (change_list){release->changes.items, release->changes.count};
}

static enum search_answer may_stall_by_bounds(struct evaluation *evaluation, const struct scenario *scenario)
{
    return plainly_finishes(evaluation, scenario) ? ANSWER_NO : ANSWER_OUT_OF_BUDGET;
}

static enum search_answer may_finish_surging(struct evaluation *evaluation, const struct scenario *scenario)
{
    struct scenario surging = *scenario;
    surging.what_if.surge_only = true;
    return plainly_finishes(evaluation, &surging) ? ANSWER_YES : may_finish(evaluation, &surging);
}

static void note_turns(struct release_evaluation *release, size_t first, struct finding *findings)
{
    if (ask(release, may_finish_surging, (struct scenario){.changes = all_changes(release)},
            SHARE_FOR_NOTES) != ANSWER_NO)
        return;
    VECTOR(struct finding *) surging = {0};
    for (size_t i = first; i < release->changes.count; i++) {
        struct finding *finding = &findings[i - first];
        struct scenario alone = {.changes = {&release->changes.items[i], 1}};
        if (finding->new_pods > 0 && finding->current && workload_surge(finding->workload) > 0 &&
            ask(release, may_finish_surging, alone, SHARE_FOR_NOTES) == ANSWER_YES)
            APPEND(release->arena, surging, finding);
    }
    for (size_t i = 0; surging.count > 1 && i < surging.count; i++)
        APPEND(release->arena, surging.items[i]->note_data, REMARK(SURGES_TAKE_TURNS, ));
}

/* Finds workloads that could each finish, but not all of them. */
static void find_joint_stall(struct release_evaluation *release, size_t first, struct finding *findings)
{
    size_t at_risk = 0;
    for (size_t i = first; i < release->changes.count; i++) {
        const struct finding *finding = &findings[i - first];
        release->changes.items[i].judged =
            finding->verdict == VERDICT_AT_RISK && finding->provable && finding->short_of_room;
        at_risk += release->changes.items[i].judged;
    }
    struct scenario best = {all_changes(release), .assumptions = ALL_ASSUMPTIONS};
    if (at_risk < 2 || ask(release, may_finish_somehow, best, SHARE_FOR_ALL) != ANSWER_NO)
        return;
    for (size_t i = first; i < release->changes.count; i++)
        if (release->changes.items[i].judged)
            findings[i - first] = judge(release, best.changes, i, JOINT_STALLS);
}

struct finding *judge_wave(struct release_evaluation *release, size_t first)
{
    change_list changes = all_changes(release);
    for (size_t i = 0; i < changes.count; i++) {
        release->changes.items[i].judged = i >= first;
        release->changes.items[i].last = first > 0 && i >= first;
    }
    bool several =
        changes.count > 1 && first < changes.count && !evidence_unusable(release->evaluation.evidence);
    struct scenario easy = {changes, .no_preemption = true,
                            .what_if = {.extra_cpu = release->evaluation.rules->cpu_margin}};
    bool with_ease = several && ask(release, may_stall_by_bounds, easy, SHARE_FOR_ALL) == ANSWER_NO;
    bool all_fit = with_ease || (several && ask(release, may_stall, (struct scenario){.changes = changes},
                                                SHARE_FOR_ALL) == ANSWER_NO);
    struct finding *findings = NEW_ARRAY(release->arena, struct finding, changes.count - first);
    /* With room to spare for all, the others make no difference to a workload's finding, so each costs the
     * same. */
    for (size_t i = first; i < changes.count; i++)
        findings[i - first] =
            with_ease ? judge(release, (change_list){&changes.items[i], 1}, 0, JOINT_FITS_WITH_EASE)
                      : judge(release, changes, i, all_fit ? JOINT_FITS : JOINT_UNKNOWN);
    if (all_fit)
        note_turns(release, first, findings);
    else if (several)
        find_joint_stall(release, first, findings);
    for (size_t i = first; i < changes.count; i++)
        release->changes.items[i].last = false;
    return findings;
}

struct finding judge_beside(struct release_evaluation *release, struct change change, bool waits)
{
    size_t subject = release->changes.count;
    APPEND(release->arena, release->changes, {change, .last = subject > 0});
    struct finding late = judge(release, all_changes(release), subject, JOINT_UNKNOWN);
    release->changes.items[subject].last = false;
    if (late.verdict == VERDICT_STALLS && subject > 0 && !waits &&
        judge(release, all_changes(release), subject, JOINT_UNKNOWN).verdict != VERDICT_STALLS) {
        late.verdict = VERDICT_AT_RISK;
        late.forecast = FORECAST_NONE;
        late.reason_data.items[0] = REMARK(JOB_MUST_GO_FIRST, );
    }
    release->changes.count--;
    return late;
}
