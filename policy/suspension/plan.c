#include "policy/suspension/plan.h"

#include <stdlib.h>

#include "policy/stagger/rollout.h"
#include "policy/suspension/fit.h"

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

static enum send_state send_state(const struct planner *planner, const struct step *step)
{
    return planner->question->send_state(planner->question->context, step);
}

static bool is_starting(const struct planner *planner, const struct paced_start *start)
{
    const char *slash = strchr(start->name, '/');
    enum kind kind = kind_named(NULL, arena_text(planner->arena, start->name, strcspn(start->name, "/")));
    if (!slash || !kind_rolls_out(kind))
        return false;
    const struct workload *live =
        cluster_find(planner->question->query.evidence->cluster, kind, start->ns, slash + 1);
    if (!live)
        return false;
    if (live->replicas > 0)
        return !rollout_is_over(live);
    struct step wake = step_on(STEP_WAKE, &live->object, &live->metadata, "", planner->arena);
    return send_state(planner, &wake) == SEND_DONE;
}

static void report_problems(struct planner *planner, const struct namespace_status *status,
                            struct namespace_plan *plan)
{
    static const char *const REASONS[] = {"MalformedAnnotation", "SuspendGaveUp", "MissingRight"};
    if (status->exclusion == EXCLUSION_OTHER_CONTROLLER)
        return;
    FOR_EACH (problem, status->problems) {
        planner->plan.problems[problem->type]++;
        APPEND(planner->arena, plan->problems, {REASONS[problem->type], problem->message, true});
    }
}

/*
 * kube-ns-suspender does not mark the CronJobs that it suspends. Berth marks them before any other
 * change, while it can still tell that the namespace was asleep.
 */
static bool adopt_cron_jobs(struct planner *planner, const struct namespace_status *status,
                            struct namespace_plan *plan)
{
    const struct namespace_query *question = &planner->question->query;
    FOR_EACH (member, status->members)
        if (member->object->kind == KIND_CRON_JOB && member->level == 0 && !member->record)
            APPEND(planner->arena, plan->steps,
                   member_record(question->rules, member, 1, "kube-ns-suspender left it asleep",
                                 planner->arena));
    return plan->steps.count == 0 && !(question->evidence->unreadable & KIND_BIT(KIND_CRON_JOB));
}

/*
 * Stale records are removed before a new note is written, since only the old note shows that they are
 * stale. A removal that keeps failing does not hold the note up.
 */
static bool forget_stale_records(struct planner *planner, const struct namespace_status *status,
                                 struct namespace_plan *plan)
{
    struct member_question asked = {.rules = planner->question->query.rules};
    FOR_EACH (member, status->members) {
        if (!member->stale_record)
            continue;
        struct step step = member_step(&asked, member, &(struct history){0}, planner->arena);
        if (send_state(planner, &step) != SEND_BACKING_OFF)
            APPEND(planner->arena, plan->steps, step);
    }
    return plan->steps.count == 0;
}

/* False if the namespace has to wait for the next plan. */
static bool plan_note(struct planner *planner, const struct namespace_status *status,
                      struct namespace_plan *plan)
{
    const struct suspension_question *question = planner->question;
    const struct intent *intent = &status->intent;
    struct arena *arena = planner->arena;
    if (!intent->edits.count)
        return true;
    struct step note = step_on(STEP_NOTE, &status->ns->object, &status->ns->metadata, intent->reason, arena);
    note.edits = intent->edits;
    if (send_state(planner, &note) != SEND_READY)
        return true;
    bool wakes = intent->changed && status->phase == PHASE_WAKING;
    if (wakes && (planner->judged++ >= MOST_JUDGED || planner->steps >= MOST_STEPS)) {
        planner->plan.next_ms = question->query.now_ms;
        return false;
    }
    plan->note = note;
    if (intent->changed)
        APPEND(arena, plan->news,
               {text_equal(intent->state, STATE_RUNNING) ? "Waking" : "Suspending",
                arena_printf(arena, "%s, as of %s", intent->reason,
                             timestamp_format(question->query.now_ms).text),
                false});
    const char *shortage = wakes ? wake_shortage(question->query.evidence, question->headroom,
                                                 status->members, &planner->steps, arena)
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
    enum send_state state = send_state(planner, step);
    if (state != SEND_READY)
        return state == SEND_DONE && planner->question->dry_run; /* what follows it may not be logged yet */
    if (!waking->group.name || step->object.kind == KIND_CRON_JOB)
        return true;
    waking->waiting = !pace_take_turn(&planner->pace, &waking->group, &step->start, &planner->plan.next_ms);
    step->start.ns = step->object.ns;
    step->start.name =
        arena_printf(planner->arena, "%s/%s", KINDS[step->object.kind].name, step->object.name);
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

static void plan_members(struct planner *planner, const struct namespace_status *status,
                         struct namespace_plan *plan)
{
    const struct suspension_question *question = planner->question;
    struct arena *arena = planner->arena;
    struct member_question asked = {question->query.rules, text_equal(status->intent.state, STATE_SUSPENDED),
                                    question->query.now_ms};
    struct stagger_member whole = {.ns = plan->name, .ns_annotations = status->ns->metadata.annotations};
    struct waking waking = {stagger_group_of(question->stagger, whole, NULL, arena), false};
    if (question->dry_run)
        waking.group.max_concurrent = 0; /* nothing would ever give its place up */
    FOR_EACH (member, status->members) {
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
static void plan_restored(struct planner *planner, const struct namespace_status *status,
                          struct namespace_plan *plan)
{
    const struct namespace_query *question = &planner->question->query;
    const struct namespace_object *ns = status->ns;
    struct arena *arena = planner->arena;
    if (status->restored || status->phase != PHASE_RUNNING || status->intent.edits.count || plan->steps.count)
        return;
    FOR_EACH (problem, status->problems)
        if (problem->type == PROBLEM_PERMISSION)
            return;
    FOR_EACH (member, status->members)
        if (member->record)
            return;
    const char *note = suspension_value(question->rules, ns->metadata.annotations, OBSERVED_KEY);
    plan->note = step_on(STEP_NOTE, &ns->object, &ns->metadata, "nothing is left to restore", arena);
    APPEND(arena, plan->note.edits,
           {suspension_key(question->rules, RESTORED_KEY, arena), arena_copy(arena, note)});
}

static void plan_namespace(struct planner *planner, const struct namespace_status *status)
{
    const struct namespace_object *ns = status->ns;
    bool dry_run = planner->question->dry_run;
    struct namespace_plan plan = {arena_copy(planner->arena, ns->object.name),
                                  .uid = arena_copy(planner->arena, ns->metadata.uid)};
    planner->plan.phases[status->phase]++;
    planner->plan.asleep += status->asleep;
    planner->plan.next_ms = min64(planner->plan.next_ms, status->intent.next_ms);
    report_problems(planner, status, &plan);
    bool ready = status->phase != PHASE_IGNORED &&
                 (!status->inherited || adopt_cron_jobs(planner, status, &plan) || dry_run) &&
                 (!status->intent.edits.count || dry_run || forget_stale_records(planner, status, &plan)) &&
                 plan_note(planner, status, &plan);
    /* Nothing goes to sleep before the namespace says so, but waking waits for no other write. */
    bool unsaid = status->intent.edits.count && text_equal(status->intent.state, STATE_SUSPENDED);
    if (ready && (!unsaid || dry_run)) {
        plan_members(planner, status, &plan);
        plan_restored(planner, status, &plan);
    } else {
        keep_histories(planner, status->members);
    }
    APPEND(planner->arena, planner->plan.namespaces, plan);
}

struct suspension_plan suspension_plan(const struct suspension_question *question, struct arena *arena)
{
    const struct namespace_query *asked = &question->query;
    struct planner planner = {
        question, arena, {{.arena = arena}, asked->now_ms}, .plan = {.next_ms = INT64_MAX}};
    FOR_EACH (start, question->starts)
        pace_count(&planner.pace, *start, is_starting(&planner, start), &planner.plan.starts);
    namespace_vector namespaces = suspension_namespaces(asked, arena);
    FOR_EACH (ns, namespaces) {
        const char *zone_name = intent_zone_name(asked->rules, (*ns)->metadata.annotations);
        const struct named_zone *zone = table_get(question->zones, zone_name);
        if (zone) {
            struct namespace_status status = namespace_status_of(asked, *ns, *zone, arena);
            plan_namespace(&planner, &status);
        } else {
            APPEND(arena, planner.plan.missing_zones, arena_copy(arena, zone_name));
            keep_histories(&planner,
                           members_of(asked->rules, asked->evidence->cluster, (*ns)->object.name, arena));
        }
    }
    return planner.plan;
}
