/*
 * The cluster must show that pods are held up: the scheduler has turned one down, or one was never created.
 * Headroom only explains that, so a wrong prediction does not make itself come true.
 */
#include "policy/outcome/standstill.h"

#include "policy/base/timestamp.h"

enum { LOOKS_BEFORE_A_STALL = 4 };

enum hindrance { HINDRANCE_NONE, HINDRANCE_UNSCHEDULABLE, HINDRANCE_UNCREATED };

struct pod_tally {
    int64_t active, bound, unschedulable;
    bool busy; /* a pod is starting or stopping, and the rollout may be waiting for that */
};

static void count_pods(struct pod_tally *tally, const struct cluster *cluster, const struct object *owner,
                       bool wanted)
{
    FOR_EACH (group, cluster_dependents(cluster, owner->ns, owner->name)->groups) {
        if ((*group)->pod_class->owner.kind != owner->kind)
            continue;
        FOR_EACH (item, (*group)->pods) {
            const struct pod *pod = *item;
            tally->busy = tally->busy || pod->terminating || (wanted && pod->node_name && !pod->ready);
            if (!wanted || pod->terminating)
                continue;
            tally->active++;
            tally->bound += pod->node_name != NULL;
            tally->unschedulable += !pod->node_name && pod->unschedulable;
        }
    }
}

/* Returns how many pods its newest ReplicaSet wants. One that does not exist yet would want some. */
static int64_t count_deployment(struct pod_tally *tally, const struct cluster *cluster,
                                const struct workload *live)
{
    int64_t wanted = live->replicas;
    FOR_EACH (item, cluster_dependents(cluster, live->object.ns, live->object.name)->revisions) {
        const struct revision *set = *item;
        if (set->owner.kind != KIND_DEPLOYMENT || !uids_match(set->owner.uid, live->metadata.uid))
            continue;
        bool current = template_equal(set->identity, live->pod.identity);
        count_pods(tally, cluster, &set->object, current);
        wanted = current ? set->replicas : wanted;
    }
    return wanted;
}

static enum hindrance hindrance_of(const struct cluster *cluster, const struct workload *live)
{
    struct pod_tally tally = {0};
    int64_t wanted = live->replicas;
    if (live->object.kind == KIND_DEPLOYMENT)
        wanted = count_deployment(&tally, cluster, live);
    else
        count_pods(&tally, cluster, &live->object, true);
    /* A Job's pods can take turns. */
    if (tally.busy || (live->object.kind == KIND_JOB && tally.bound > 0))
        return HINDRANCE_NONE;
    if (tally.unschedulable > 0)
        return HINDRANCE_UNSCHEDULABLE;
    return tally.active < wanted ? HINDRANCE_UNCREATED : HINDRANCE_NONE;
}

struct diagnosis {
    const struct inquest *inquest;
    const struct workload *live;
    enum hindrance hindrance;
    int64_t quiet_ms;
    struct ruling ruling;
};

/* All that is known without headroom. */
static struct ruling plain_ruling(const struct workload *live, enum hindrance hindrance)
{
    if (hindrance == HINDRANCE_UNSCHEDULABLE)
        return (struct ruling){OUTCOME_STALLED, false, "unschedulable",
                               "the scheduler finds no node for one of its pods"};
    if (live->status.over_quota)
        return (struct ruling){OUTCOME_STALLED, false, "quota", "a ResourceQuota refuses its pods"};
    return (struct ruling){0};
}

static bool awaits_an_object(const struct finding *finding)
{
    return finding->verdict == VERDICT_AT_RISK &&
           (finding->cause == CAUSE_MISSING_OBJECT || finding->cause == CAUSE_VOLUME);
}

static void diagnose(void *context)
{
    struct diagnosis *diagnosis = context;
    const struct inquest *inquest = diagnosis->inquest;
    const struct workload *live = diagnosis->live;
    bool job = live->object.kind == KIND_JOB;
    struct finding finding = headroom_judge(inquest->evidence, inquest->headroom,
                                            (struct change){live, job ? NULL : live}, inquest->arena);
    if (awaits_an_object(&finding)) {
        diagnosis->ruling = (struct ruling){0};
        return;
    }
    /* A Job is judged as a new one, whose pod a quota would count beside the one that exists. */
    bool explains = diagnosis->hindrance == HINDRANCE_UNCREATED ? finding.namespace_limit
                                                                : !(job && finding.cause == CAUSE_QUOTA);
    if (!explains || !finding.short_of_room || finding.reasons.count == 0)
        return;
    finding.stuck_for_ms = diagnosis->quiet_ms;
    finding_explain(&finding, inquest->arena);
    diagnosis->ruling = (struct ruling){OUTCOME_STALLED, false, cause_name(finding.cause),
                                        finding_text(&finding, inquest->arena)};
}

static struct ruling failure(const struct workload *live, int64_t quiet_ms, struct outcome_rules rules)
{
    if (live->status.failed && live->status.observed_generation >= live->metadata.generation)
        return (struct ruling){OUTCOME_FAILED, false, "progress-deadline",
                               "it is past its progress deadline, with no sign that it lacks room"};
    if (quiet_ms >= rules.fail_ms)
        return (struct ruling){OUTCOME_FAILED, false, "no-progress",
                               "it makes no progress, with no sign that it lacks room"};
    return (struct ruling){0};
}

int64_t standstill_due_ms(const struct course *course, struct outcome_rules rules)
{
    int64_t gap_ms = max64(1, rules.stall_ms / LOOKS_BEFORE_A_STALL);
    return max64(course->progressed_ms + min64(rules.stall_ms - gap_ms, rules.fail_ms),
                 course->looked_ms + gap_ms);
}

struct ruling standstill_look(struct course *course, const struct workload *live, struct inquest *inquest)
{
    course->looked_ms = inquest->now_ms;
    if (course->told == OUTCOME_STALLED)
        return (struct ruling){0};
    int64_t quiet_ms = inquest->now_ms - course->progressed_ms;
    enum hindrance hindrance = hindrance_of(inquest->evidence->cluster, live);
    /* Two looks must agree, since the scheduler takes a moment to use room that has just come free. */
    bool confirmed = course->hindered && quiet_ms >= inquest->rules.stall_ms;
    course->hindered = hindrance != HINDRANCE_NONE;
    if (course->hindered && !confirmed)
        return (struct ruling){0};
    struct diagnosis diagnosis = {inquest, live, hindrance, quiet_ms, .ruling = {0}};
    if (course->hindered) {
        inquest->simulations++;
        diagnosis.ruling = plain_ruling(live, hindrance);
        if (!arena_attempt(inquest->arena, diagnose, &diagnosis))
            diagnosis.ruling = plain_ruling(live, hindrance);
    }
    if (!diagnosis.ruling.outcome && course->told == OUTCOME_NONE)
        diagnosis.ruling = failure(live, quiet_ms, inquest->rules);
    if (diagnosis.ruling.outcome)
        course->told = diagnosis.ruling.outcome;
    return diagnosis.ruling;
}
