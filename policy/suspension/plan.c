#include "policy/suspension/plan.h"

#include <stdlib.h>

#include "policy/stagger/rollout.h"
#include "policy/suspension/fit.h"
#include "policy/suspension/pace.h"

/* A plan holds the cache's lock, so further namespaces begin to wake in the next one. */
enum { MOST_JUDGED = 4, MOST_STEPS = HEADROOM_WORK_BUDGET / 8 };

struct planner {
    const struct suspension_question *question;
    struct arena *arena;
    struct pace pace;
    int judged;
    int64_t steps;
    struct suspension_plan plan;
};

static int by_id(const void *left, const void *right)
{
    const struct history *a = left, *b = right;
    return (a->id > b->id) - (a->id < b->id);
}

void histories_sort(history_vector histories)
{
    if (histories.count > 1)
        qsort(histories.items, histories.count, sizeof *histories.items, by_id);
}

static struct history recall(const struct planner *planner, const struct member *member)
{
    history_vector known = planner->question->histories;
    struct history blank = {.id = history_id(member)};
    const struct history *found =
        known.count ? bsearch(&blank, known.items, known.count, sizeof blank, by_id) : NULL;
    return found ? *found : blank;
}

static void keep_histories(struct planner *planner, member_vector members)
{
    FOR_EACH (member, members)
        APPEND(planner->arena, planner->plan.histories, recall(planner, member));
}

static enum step_standing standing(const struct planner *planner, const struct step *step)
{
    return planner->question->standing(planner->question->context, step);
}

static bool is_starting(const struct planner *planner, const struct pod_start *start)
{
    const struct cluster *cluster = planner->question->survey.evidence->cluster;
    const struct workload *live = pace_workload(cluster, start);
    if (!live)
        return false;
    if (live->replicas > 0)
        return rollout_progress(&(struct rollout){.object = live->object}, cluster) == ROLLOUT_RUNNING;
    struct step wake = step_on(STEP_WAKE, &live->object, &live->metadata, "", planner->arena);
    return standing(planner, &wake) == STEP_SENT;
}

static void review_starts(struct planner *planner)
{
    FOR_EACH (recorded, planner->question->starts) {
        struct pod_start start = *recorded;
        start.time_ms = min64(start.time_ms, planner->pace.now_ms); /* the clock may have been set back */
        if (pace_count(&planner->pace, &start, is_starting(planner, &start)))
            APPEND(planner->arena, planner->plan.starts, start);
    }
}

static void report_problems(struct planner *planner, const struct survey *survey, struct namespace_plan *plan)
{
    static const char *const REASONS[] = {"MalformedAnnotation", "SuspendGaveUp", "MissingRight"};
    if (survey->bar == BAR_OTHER_CONTROLLER)
        return;
    FOR_EACH (problem, survey->problems) {
        planner->plan.problems[problem->type]++;
        APPEND(planner->arena, plan->problems, {REASONS[problem->type], problem->message, true});
    }
}

/* kube-ns-suspender marks no CronJobs. Nothing else may change until they are, or the evidence is gone. */
static bool adopt_cron_jobs(struct planner *planner, const struct survey *survey, struct namespace_plan *plan)
{
    const struct survey_question *question = &planner->question->survey;
    FOR_EACH (member, survey->members)
        if (member->object->kind == KIND_CRON_JOB && member->level == 0 && !member->record)
            APPEND(planner->arena, plan->steps,
                   member_record(question->rules, member, 1, "kube-ns-suspender left it asleep",
                                 planner->arena));
    return plan->steps.count == 0 && !(question->evidence->unreadable & KIND_BIT(KIND_CRON_JOB));
}

/* A new note ends the proof that a record is stale, so those go first. One that cannot go holds nothing up.
 */
static bool forget_stale_records(struct planner *planner, const struct survey *survey,
                                 struct namespace_plan *plan)
{
    struct member_question asked = {.rules = planner->question->survey.rules};
    FOR_EACH (member, survey->members) {
        if (!member->stale_record)
            continue;
        struct step step = member_step(&asked, member, &(struct history){0}, planner->arena);
        if (standing(planner, &step) != STEP_JAMMED)
            APPEND(planner->arena, plan->steps, step);
    }
    return plan->steps.count == 0;
}

/* False if the namespace has to wait for the next plan. */
static bool plan_note(struct planner *planner, const struct survey *survey, struct namespace_plan *plan)
{
    const struct suspension_question *question = planner->question;
    const struct intent *intent = &survey->intent;
    struct arena *arena = planner->arena;
    if (!intent->edits.count)
        return true;
    struct step note = step_on(STEP_NOTE, &survey->ns->object, &survey->ns->metadata, intent->reason, arena);
    note.edits = intent->edits;
    if (standing(planner, &note) != STEP_OPEN)
        return true;
    bool wakes = intent->changed && survey->phase == PHASE_WAKING;
    if (wakes && (planner->judged++ >= MOST_JUDGED || planner->steps >= MOST_STEPS)) {
        planner->plan.next_ms = question->survey.now_ms;
        return false;
    }
    plan->note = note;
    if (intent->changed)
        APPEND(arena, plan->news,
               {text_equal(intent->state, STATE_RUNNING) ? "Waking" : "Suspending",
                arena_printf(arena, "%s, as of %s", intent->reason,
                             timestamp_format(question->survey.now_ms).text),
                false});
    const char *shortage = wakes ? wake_shortage(question->survey.evidence, question->headroom,
                                                 survey->members, &planner->steps, arena)
                                 : NULL;
    if (shortage)
        APPEND(arena, plan->news, {"NoHeadroom", shortage, true});
    return true;
}

struct waking {
    struct stagger_group group;
    bool waiting; /* a workload waits for its turn, and so do the CronJobs that may need it */
};

static bool may_wake(struct planner *planner, struct waking *waking, struct step *step)
{
    if (waking->waiting)
        return false;
    enum step_standing stands = standing(planner, step);
    if (stands != STEP_OPEN)
        return stands == STEP_SENT && planner->question->dry_run; /* what follows it may not be logged yet */
    if (waking->group.name && step->object.kind != KIND_CRON_JOB)
        waking->waiting = !pace_take_turn(&planner->pace, &waking->group, step, &planner->plan.next_ms);
    return !waking->waiting;
}

/* The step that would follow once `step` is stored. */
static struct step foresee(struct planner *planner, const struct member_question *question,
                           struct member member, const struct step *step)
{
    if (step->type == STEP_RECORD)
        member.recorded = member.level;
    else if (step->type == STEP_WAKE)
        member.level = member.recorded;
    else
        return (struct step){0};
    struct step next = member_step(question, &member, &(struct history){0}, planner->arena);
    next.history_at = step->history_at;
    return next;
}

static void plan_members(struct planner *planner, const struct survey *survey, struct namespace_plan *plan)
{
    const struct suspension_question *question = planner->question;
    struct arena *arena = planner->arena;
    struct member_question asked = {question->survey.rules, text_equal(survey->intent.state, STATE_SUSPENDED),
                                    question->survey.now_ms};
    struct stagger_member whole = {.ns = plan->name, .ns_annotations = survey->ns->metadata.annotations};
    struct waking waking = {stagger_group_of(question->stagger, whole, NULL, arena), false};
    if (question->dry_run)
        waking.group.max_concurrent = 0; /* nothing would ever give its place up */
    FOR_EACH (member, survey->members) {
        struct history history = recall(planner, member);
        struct step step = member_step(&asked, member, &history, arena);
        step.history_at = planner->plan.histories.count;
        if (asked.suspended || history.recorded > 0 || history.parked)
            APPEND(arena, planner->plan.histories, history);
        if (step.type == STEP_NONE || (step.type == STEP_WAKE && !may_wake(planner, &waking, &step)))
            continue;
        APPEND(arena, plan->steps, step);
        struct step next = question->dry_run ? foresee(planner, &asked, *member, &step) : (struct step){0};
        if (next.type != STEP_NONE)
            APPEND(arena, plan->steps, next);
    }
}

/* Notes that a wake is over, so that any leader can tell that a record which turns up later is stale. */
static void plan_restored(struct planner *planner, const struct survey *survey, struct namespace_plan *plan)
{
    const struct survey_question *question = &planner->question->survey;
    const struct namespace_object *ns = survey->ns;
    struct arena *arena = planner->arena;
    if (survey->restored || survey->phase != PHASE_RUNNING || survey->intent.edits.count || plan->steps.count)
        return;
    FOR_EACH (problem, survey->problems)
        if (problem->type == PROBLEM_RIGHT)
            return;
    FOR_EACH (member, survey->members)
        if (member->record)
            return;
    const char *note = suspension_value(question->rules, ns->metadata.annotations, OBSERVED_KEY);
    plan->note = step_on(STEP_NOTE, &ns->object, &ns->metadata, "nothing is left to restore", arena);
    APPEND(arena, plan->note.edits,
           {suspension_key(question->rules, RESTORED_KEY, arena), arena_printf(arena, "%s", note)});
}

static void plan_namespace(struct planner *planner, const struct survey *survey)
{
    const struct namespace_object *ns = survey->ns;
    bool dry_run = planner->question->dry_run;
    struct namespace_plan plan = {
        .name = arena_printf(planner->arena, "%s", ns->object.name),
        .uid = ns->metadata.uid ? arena_printf(planner->arena, "%s", ns->metadata.uid) : NULL};
    planner->plan.phases[survey->phase]++;
    planner->plan.asleep += survey->asleep;
    planner->plan.next_ms = min64(planner->plan.next_ms, survey->intent.next_ms);
    report_problems(planner, survey, &plan);
    bool ready = survey->phase != PHASE_IGNORED &&
                 (!survey->inherited || adopt_cron_jobs(planner, survey, &plan) || dry_run) &&
                 (!survey->intent.edits.count || dry_run || forget_stale_records(planner, survey, &plan)) &&
                 plan_note(planner, survey, &plan);
    /* Nothing goes to sleep before the namespace says so, but waking waits for no other write. */
    bool unsaid = survey->intent.edits.count && text_equal(survey->intent.state, STATE_SUSPENDED);
    if (ready && (!unsaid || dry_run)) {
        plan_members(planner, survey, &plan);
        plan_restored(planner, survey, &plan);
    } else {
        keep_histories(planner, survey->members);
    }
    APPEND(planner->arena, planner->plan.namespaces, plan);
}

struct suspension_plan suspension_plan(const struct suspension_question *question, struct arena *arena)
{
    const struct survey_question *asked = &question->survey;
    struct planner planner = {
        question, arena, {{.arena = arena}, asked->now_ms}, .plan = {.next_ms = INT64_MAX}};
    review_starts(&planner);
    namespace_vector namespaces = survey_namespaces(asked, arena);
    FOR_EACH (ns, namespaces) {
        struct named_zone zone;
        if (question->find_zone(question->context,
                                intent_zone_name(asked->rules, (*ns)->metadata.annotations), &zone)) {
            struct survey survey = survey_of(asked, *ns, zone, arena);
            plan_namespace(&planner, &survey);
        } else {
            keep_histories(&planner,
                           members_of(asked->rules, asked->evidence->cluster, (*ns)->object.name, arena));
        }
    }
    return planner.plan;
}
