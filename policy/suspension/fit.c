#include "policy/suspension/fit.h"

#include <stdio.h>

#include "policy/headroom/judge.h"
#include "policy/workloads/change.h"

enum { SHARE_OF_BUDGET = 4 };

struct fitting {
    struct evaluation evaluation;
    member_vector members;
    VECTOR(struct planned_change) changes;
    int64_t spent;
    enum verdict worst;
    char text[768];
};

static bool has_budget(const struct fitting *fitting)
{
    return fitting->spent < fitting->evaluation.rules->work_budget;
}

/* Adds the steps that were taken since the trial last began. */
static void count_steps(struct fitting *fitting)
{
    struct evaluation *evaluation = &fitting->evaluation;
    int64_t left = evaluation->work + evaluation->reserve;
    evaluation_begin(evaluation);
    fitting->spent += evaluation->reserve - left;
}

static struct scenario all_changes(const struct fitting *fitting)
{
    return (struct scenario){.changes = {fitting->changes.items, fitting->changes.count}};
}

/* True if it is short of room, and nothing unmodelled could save it. */
static bool judge_one(struct fitting *fitting, size_t index, enum joint joint)
{
    struct finding finding = judge_change(
        &fitting->evaluation, (change_list){fitting->changes.items, fitting->changes.count}, index, joint);
    count_steps(fitting);
    bool lacking =
        finding.verdict == VERDICT_STALLS || (finding.verdict == VERDICT_AT_RISK && finding.short_of_room);
    if (lacking && finding.verdict > fitting->worst) {
        fitting->worst = finding.verdict;
        snprintf(fitting->text, sizeof fitting->text, "it %s: %s%s%s",
                 finding.verdict == VERDICT_STALLS ? "no longer fits" : "may no longer fit", finding.summary,
                 finding.reasons.count > 1 ? " " : "",
                 finding.reasons.count > 1 ? finding.reasons.items[1] : "");
    }
    return lacking && finding.provable;
}

/* Those that are marked as judged could each finish, but perhaps only at another's cost. */
static void judge_together(struct fitting *fitting, size_t subject)
{
    struct scenario best = all_changes(fitting);
    best.assumptions = ALL_ASSUMPTIONS;
    evaluation_allow(&fitting->evaluation, SHARE_OF_BUDGET);
    enum search_answer finishes = may_finish_somehow(&fitting->evaluation, &best);
    count_steps(fitting);
    if (finishes == ANSWER_NO && has_budget(fitting))
        judge_one(fitting, subject, JOINT_STALLS);
}

static void judge(void *context)
{
    struct fitting *fitting = context;
    struct evaluation *evaluation = &fitting->evaluation;
    FOR_EACH (owned, fitting->members)
        if (member_is_asleep(owned) && owned->object->kind != KIND_CRON_JOB)
            APPEND(evaluation->arena, fitting->changes,
                   {change_scale((const struct workload *)owned->object, owned->recorded, evaluation->arena),
                    .judged = true});
    if (fitting->changes.count == 0 || evidence_unusable(evaluation->evidence))
        return;
    struct scenario whole = all_changes(fitting);
    evaluation_allow(evaluation, SHARE_OF_BUDGET);
    enum search_answer stalls = may_stall(evaluation, &whole);
    count_steps(fitting);
    if (stalls == ANSWER_NO)
        return;
    snprintf(fitting->text, sizeof fitting->text,
             "it may no longer fit: Berth could not show that its %zu workloads all have room",
             fitting->changes.count);
    size_t short_of_room = 0, last = 0;
    for (size_t i = 0; i < fitting->changes.count; i++) {
        if (!has_budget(fitting) || fitting->worst == VERDICT_STALLS)
            return;
        fitting->changes.items[i].judged = judge_one(fitting, i, JOINT_UNKNOWN);
        short_of_room += fitting->changes.items[i].judged;
        last = fitting->changes.items[i].judged ? i : last;
    }
    if (fitting->worst == VERDICT_FITS)
        fitting->text[0] = '\0';
    else if (fitting->worst != VERDICT_STALLS && short_of_room > 1 && has_budget(fitting))
        judge_together(fitting, last);
}

const char *wake_shortage(const struct evidence *evidence, const struct headroom_rules *rules,
                          member_vector members, int64_t *spent, struct arena *arena)
{
    struct fitting fitting = {.evaluation = {.evidence = evidence, .rules = rules, .arena = arena},
                              .members = members};
    evaluation_begin(&fitting.evaluation);
    struct arena_mark mark = arena_mark(arena);
    bool judged = arena_attempt(arena, judge, &fitting);
    arena_rewind(arena, mark);
    count_steps(&fitting);
    *spent += fitting.spent;
    return judged && *fitting.text ? arena_text(arena, fitting.text, strlen(fitting.text)) : NULL;
}
