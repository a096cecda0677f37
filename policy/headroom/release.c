#include "policy/headroom/release.h"

#include <stdlib.h>

#include "policy/cluster/evidence.h"
#include "policy/headroom/judge.h"
#include "policy/model/hook.h"
#include "policy/workloads/change.h"

typedef VECTOR(const struct workload *) workload_vector;
typedef VECTOR(struct planned_change) change_vector;

struct release_check {
    struct evaluation evaluation;
    struct arena *arena;
    struct release_findings result;
    workload_vector before, jobs, after;
    change_vector rolling;
};

static bool given_again(const struct release *release, size_t index)
{
    for (size_t later = index + 1; later < release->objects.count; later++)
        if (same_object(release->objects.items[index], release->objects.items[later]))
            return true;
    return false;
}

/* What the object will be once it is applied, or NULL if the cached one says more. */
static const struct object *as_applied(const struct evidence *evidence, const struct object *object,
                                       struct arena *arena)
{
    const void *live = evidence_find(evidence, object->kind, object->ns, object->name);
    if (live && (object->kind == KIND_CLAIM || object->kind == KIND_VOLUME || object->kind == KIND_NAMESPACE))
        return NULL;
    if (object->kind != KIND_QUOTA)
        return object;
    struct quota *quota = NEW(arena, struct quota);
    *quota = *(const struct quota *)object;
    quota->used = live ? ((const struct quota *)live)->used : (resource_list){0};
    return &quota->object;
}

static object_list overlay_of(const struct evidence *evidence, const struct release *release,
                              struct arena *arena)
{
    VECTOR(const struct object *) overlay = {0};
    for (size_t i = release->objects.count; i-- > 0;) {
        const struct object *object = release->objects.items[i];
        const struct object *applied =
            KINDS[object->kind].workload ? NULL : as_applied(evidence, object, arena);
        if (applied)
            APPEND(arena, overlay, applied);
    }
    FOR_EACH (object, evidence->overlay)
        APPEND(arena, overlay, *object);
    return (object_list){overlay.items, overlay.count};
}

static int by_weight_then_name(const void *a, const void *b)
{
    const struct workload *left = *(const struct workload *const *)a,
                          *right = *(const struct workload *const *)b;
    int32_t first = hook_of(&left->metadata).weight, second = hook_of(&right->metadata).weight;
    return first != second ? (first > second) - (first < second)
                           : strcmp(left->object.name, right->object.name);
}

static struct change change_for(struct release_check *check, const struct workload *manifest)
{
    const struct cluster *cluster = check->evaluation.evidence->cluster;
    return cluster ? change_from_manifest(cluster, manifest, check->arena) : (struct change){manifest, NULL};
}

static void sort_into_phases(struct release_check *check, const struct release *release)
{
    struct arena *arena = check->arena;
    unsigned fired = (release->operation == RELEASE_UPGRADE ? 0 : HOOK_PRE_INSTALL | HOOK_POST_INSTALL) |
                     (release->operation == RELEASE_INSTALL ? 0 : HOOK_PRE_UPGRADE | HOOK_POST_UPGRADE);
    for (size_t i = 0; i < release->objects.count; i++) {
        if (!KINDS[release->objects.items[i]->kind].workload || given_again(release, i))
            continue;
        const struct workload *workload = (const struct workload *)release->objects.items[i];
        unsigned events = hook_of(&workload->metadata).events;
        if (events & fired & (HOOK_PRE_INSTALL | HOOK_PRE_UPGRADE))
            APPEND(arena, check->before, workload);
        if (events & fired & (HOOK_POST_INSTALL | HOOK_POST_UPGRADE))
            APPEND(arena, check->after, workload);
        if (events && !(events & HOOK_SYNC))
            continue;
        if (traits_of(workload)->runs_to_completion)
            APPEND(arena, check->jobs, workload);
        else
            APPEND(arena, check->rolling,
                   (struct planned_change){.change = change_for(check, workload), .judged = true});
    }
}

static void record(struct release_check *check, struct finding finding)
{
    struct release_findings *result = &check->result;
    finding_explain(&finding, check->arena);
    APPEND(check->arena, result->findings, finding);
    result->verdict = finding.verdict > result->verdict ? finding.verdict : result->verdict;
}

/* On the cluster as it is once `earlier` can go no further. */
static struct finding judge_after(struct release_check *check, change_vector earlier,
                                  const struct workload *workload)
{
    change_vector changes = {0};
    FOR_EACH (planned, earlier)
        APPEND(check->arena, changes, *planned);
    APPEND(check->arena, changes,
           (struct planned_change){.change = change_for(check, workload), .last = earlier.count > 0});
    return judge_change(&check->evaluation, (change_list){changes.items, changes.count}, earlier.count,
                        JOINT_UNKNOWN);
}

static void judge_hooks(struct release_check *check, workload_vector hooks, change_vector earlier)
{
    if (hooks.count > 1)
        qsort(hooks.items, hooks.count, sizeof *hooks.items, by_weight_then_name);
    FOR_EACH (hook, hooks) {
        APPEND(check->arena, check->result.hook_order, (*hook)->object.name);
        record(check, judge_after(check, earlier, *hook));
    }
}

/* A Job beside the workloads hinders nobody for good, and may find its slot before they roll or after. */
static void judge_job(struct release_check *check, const struct workload *job)
{
    struct finding late = judge_after(check, check->rolling, job);
    struct finding early = late.verdict == VERDICT_STALLS && check->rolling.count > 0
                               ? judge_after(check, (change_vector){0}, job)
                               : late;
    if (late.verdict == VERDICT_STALLS && early.verdict != VERDICT_STALLS) {
        late.verdict = VERDICT_AT_RISK;
        late.reason_data.items[0] = REMARK(JOB_MUST_GO_FIRST, );
    }
    record(check, late);
}

static enum search_answer may_finish_surging(struct evaluation *evaluation,
                                             const struct planned_change *changes, size_t count)
{
    evaluation_begin(evaluation);
    evaluation_allow(evaluation, 16);
    return may_finish(evaluation,
                      &(struct scenario){.changes = {changes, count}, .what_if = {.surge_only = true}});
}

static void note_turns(struct release_check *check, struct finding *findings)
{
    change_vector changes = check->rolling;
    if (may_finish_surging(&check->evaluation, changes.items, changes.count) != ANSWER_NO)
        return;
    VECTOR(struct finding *) surging = {0};
    for (size_t i = 0; i < changes.count; i++)
        if (findings[i].new_pods > 0 && changes.items[i].change.current &&
            workload_surge(findings[i].workload) > 0 &&
            may_finish_surging(&check->evaluation, &changes.items[i], 1) == ANSWER_YES)
            APPEND(check->arena, surging, &findings[i]);
    for (size_t i = 0; surging.count > 1 && i < surging.count; i++)
        APPEND(check->arena, surging.items[i]->note_data, REMARK(SURGES_TAKE_TURNS, ));
}

/* Finds workloads that could each finish, but not all of them. */
static void find_joint_stall(struct release_check *check, struct finding *findings)
{
    change_vector changes = check->rolling;
    size_t at_risk = 0;
    for (size_t i = 0; i < changes.count; i++) {
        changes.items[i].judged =
            findings[i].verdict == VERDICT_AT_RISK && findings[i].provable && findings[i].short_of_room;
        at_risk += changes.items[i].judged;
    }
    evaluation_begin(&check->evaluation);
    evaluation_allow(&check->evaluation, 2);
    struct scenario best = {.changes = {changes.items, changes.count}, .assumptions = ALL_ASSUMPTIONS};
    if (at_risk < 2 || may_finish_somehow(&check->evaluation, &best) != ANSWER_NO)
        return;
    for (size_t i = 0; i < changes.count; i++)
        if (changes.items[i].judged)
            findings[i] = judge_change(&check->evaluation, (change_list){changes.items, changes.count}, i,
                                       JOINT_STALLS);
}

static void judge_workloads(struct release_check *check)
{
    struct evaluation *evaluation = &check->evaluation;
    change_list changes = {check->rolling.items, check->rolling.count};
    bool several = changes.count > 1 && !evidence_unusable(evaluation->evidence);
    evaluation_begin(evaluation);
    evaluation_allow(evaluation, 2);
    bool all_fit =
        several &&
        may_stall(evaluation, &(struct scenario){.changes = {changes.items, changes.count}}) == ANSWER_NO;
    struct finding *findings = NEW_ARRAY(check->arena, struct finding, changes.count);
    for (size_t i = 0; i < changes.count; i++)
        findings[i] = judge_change(evaluation, changes, i, all_fit ? JOINT_FITS : JOINT_UNKNOWN);
    if (all_fit)
        note_turns(check, findings);
    else if (several)
        find_joint_stall(check, findings);
    for (size_t i = 0; i < changes.count; i++)
        record(check, findings[i]);
}

struct release_findings release_judge(const struct evidence *evidence, const struct headroom_rules *rules,
                                      const struct release *release, struct arena *arena)
{
    struct evidence untouched = *evidence, applied = *evidence;
    struct release_check check = {.evaluation = {.evidence = &untouched, .rules = rules, .arena = arena},
                                  .arena = arena};
    untouched.dropped = (workload_list){0};
    sort_into_phases(&check, release);
    judge_hooks(&check, check.before, (change_vector){0});

    if (evidence->cluster)
        applied.overlay = overlay_of(evidence, release, arena);
    check.evaluation.evidence = &applied;
    judge_workloads(&check);
    FOR_EACH (job, check.jobs)
        judge_job(&check, *job);
    judge_hooks(&check, check.after, check.rolling);
    return check.result;
}
