#include "policy/suspension/fit.h"

#include <stdio.h>

#include "policy/headroom/change.h"
#include "policy/headroom/judge.h"

enum { SHARE_OF_BUDGET = 4 };

struct fitting {
    struct trial trial;
    member_vector members;
    VECTOR(struct part) parts;
    int64_t spent;
    enum verdict worst;
    char text[768];
};

static bool has_budget(const struct fitting *fitting)
{
    return fitting->spent < fitting->trial.rules->work_budget;
}

/* Adds the steps that were taken since the trial last began. */
static void count_steps(struct fitting *fitting)
{
    struct trial *trial = &fitting->trial;
    int64_t left = trial->work + trial->reserve;
    trial_begin(trial);
    fitting->spent += trial->reserve - left;
}

static struct scenario all_parts(const struct fitting *fitting)
{
    return (struct scenario){.parts = {fitting->parts.items, fitting->parts.count}};
}

/* True if it is short of room, and nothing unmodelled could save it. */
static bool judge_one(struct fitting *fitting, size_t index, enum joint joint)
{
    struct finding finding =
        judge_part(&fitting->trial, (part_list){fitting->parts.items, fitting->parts.count}, index, joint);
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
    struct scenario best = all_parts(fitting);
    best.hopes = ALL_HOPES;
    trial_allow(&fitting->trial, SHARE_OF_BUDGET);
    enum answer finishes = may_finish_somehow(&fitting->trial, &best);
    count_steps(fitting);
    if (finishes == ANSWER_NO && has_budget(fitting))
        judge_one(fitting, subject, JOINT_STALLS);
}

static void judge(void *context)
{
    struct fitting *fitting = context;
    struct trial *trial = &fitting->trial;
    FOR_EACH (member, fitting->members)
        if (member_is_asleep(member) && member->object->kind != KIND_CRON_JOB)
            APPEND(trial->arena, fitting->parts,
                   {change_scale((const struct workload *)member->object, member->recorded, trial->arena),
                    .judged = true});
    if (fitting->parts.count == 0 || evidence_unusable(trial->evidence))
        return;
    struct scenario whole = all_parts(fitting);
    trial_allow(trial, SHARE_OF_BUDGET);
    enum answer stalls = may_stall(trial, &whole);
    count_steps(fitting);
    if (stalls == ANSWER_NO)
        return;
    snprintf(fitting->text, sizeof fitting->text,
             "it may no longer fit: Berth could not show that its %zu workloads all have room",
             fitting->parts.count);
    size_t short_of_room = 0, last = 0;
    for (size_t i = 0; i < fitting->parts.count; i++) {
        if (!has_budget(fitting) || fitting->worst == VERDICT_STALLS)
            return;
        fitting->parts.items[i].judged = judge_one(fitting, i, JOINT_UNKNOWN);
        short_of_room += fitting->parts.items[i].judged;
        last = fitting->parts.items[i].judged ? i : last;
    }
    if (fitting->worst == VERDICT_FITS)
        fitting->text[0] = '\0';
    else if (fitting->worst != VERDICT_STALLS && short_of_room > 1 && has_budget(fitting))
        judge_together(fitting, last);
}

const char *wake_shortage(const struct evidence *evidence, const struct headroom_rules *rules,
                          member_vector members, int64_t *spent, struct arena *arena)
{
    struct headroom_rules lenient = *rules;
    lenient.strict = (struct strictness){0};
    struct fitting fitting = {.trial = {.evidence = evidence, .rules = &lenient, .arena = arena},
                              .members = members};
    trial_begin(&fitting.trial);
    struct arena_mark mark = arena_mark(arena);
    bool judged = arena_attempt(arena, judge, &fitting);
    arena_rewind(arena, mark);
    count_steps(&fitting);
    *spent += fitting.spent;
    return judged && *fitting.text ? arena_text(arena, fitting.text, strlen(fitting.text)) : NULL;
}
