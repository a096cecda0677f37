#include "policy/outcome/course.h"

#include <stdio.h>

#include "policy/base/hash.h"

#define SUPERSEDED(cause, explanation)                                                                       \
    {                                                                                                        \
        OUTCOME_SUPERSEDED, true, cause, explanation                                                         \
    }

const struct ruling RULING_DELETED = SUPERSEDED("deleted", "the workload was deleted");

const char *outcome_name(enum outcome outcome)
{
    static const char *const NAMES[] = {NULL, "completed", "stalled", "failed", "superseded"};
    return NAMES[outcome];
}

uint32_t template_tag(const struct workload *workload)
{
    struct template_identity identity = workload->pod.identity;
    return (uint32_t)hash_mix(hash_mix(hash_mix(0, identity.body), identity.annotations), identity.restart);
}

static uint64_t mix_count(uint64_t digest, struct pod_count count)
{
    return hash_mix(hash_mix(digest, (uint64_t)count.value), count.percent);
}

static uint32_t strategy_tag(const struct workload *workload)
{
    uint64_t digest = hash_mix(hash_mix(0, workload->strategy), (uint64_t)workload->partition);
    return (uint32_t)mix_count(mix_count(digest, workload->max_surge), workload->max_unavailable);
}

bool course_is_needed(const struct workload *before, const struct workload *after)
{
    if (after->metadata.deleting || after->paused)
        return false;
    if (!before)
        return true;
    int64_t steps = after->metadata.generation - before->metadata.generation;
    return steps > 0 &&
           (steps > 1 || before->paused || before->replicas != after->replicas ||
            template_tag(before) != template_tag(after) || strategy_tag(before) != strategy_tag(after));
}

struct course course_begin(const struct workload *before, const struct workload *after, int64_t now_ms)
{
    struct course course = {
        .kind = after->object.kind,
        .generation = before ? before->metadata.generation + 1 : after->metadata.generation,
        .last_generation = after->metadata.generation,
        .template = template_tag(after),
        .strategy = strategy_tag(after),
        .replicas = after->replicas,
        .began_ms = now_ms,
        .progressed_ms = now_ms,
    };
    snprintf(course.ns, sizeof course.ns, "%s", after->object.ns);
    snprintf(course.name, sizeof course.name, "%s", after->object.name);
    snprintf(course.uid, sizeof course.uid, "%s", after->metadata.uid);
    return course;
}

/* After any of these, the end would say nothing about what was predicted. */
static struct ruling replacement(const struct course *course, const struct workload *version)
{
    if (version->metadata.deleting)
        return RULING_DELETED;
    if (template_tag(version) != course->template)
        return (struct ruling)SUPERSEDED("new-template", "the pod template changed again");
    if (version->paused)
        return (struct ruling)SUPERSEDED("paused", "the workload was paused or suspended");
    if (strategy_tag(version) != course->strategy)
        return (struct ruling)SUPERSEDED("new-strategy", "the update strategy changed");
    if (version->replicas == 0 && course->replicas > 0)
        return (struct ruling)SUPERSEDED("scaled-to-zero", "the workload was scaled to zero");
    return (struct ruling){0};
}

static void note_progress(struct course *course, const struct workload *version, int64_t now_ms)
{
    const struct workload_status *status = &version->status;
    struct milestones now = {true, status->updated, status->replicas - status->updated, status->available};
    if (course->kind == KIND_JOB)
        now = (struct milestones){true, status->succeeded, 0, status->ready};
    else if (status->observed_generation < version->metadata.generation)
        return;
    struct milestones *best = &course->best;
    if (!best->any)
        *best = now;
    bool stepped = now.updated > best->updated || now.old < best->old;
    if (stepped || now.available > best->available) {
        course->progressed_ms = max64(course->progressed_ms, now_ms);
        course->hindered = false;
        best->available = now.available;
    }
    best->updated = max64(best->updated, now.updated);
    best->old = min64(best->old, now.old);
}

struct ruling course_advance(struct course *course, const struct workload *version, int64_t now_ms)
{
    const struct workload_status *status = &version->status;
    bool job = course->kind == KIND_JOB;
    if (version->metadata.generation < course->last_generation)
        return (struct ruling){0};
    /* A Job that has ended stays so, even if the same version shows it being deleted. */
    struct ruling replaced =
        job && (status->complete || status->failed) ? (struct ruling){0} : replacement(course, version);
    if (replaced.outcome)
        return replaced;
    course->last_generation = version->metadata.generation;
    course->rescaled = course->rescaled || version->replicas != course->replicas;
    course->replicas = version->replicas;
    note_progress(course, version, now_ms);
    if (job && status->failed)
        return (struct ruling){OUTCOME_FAILED, true, "job-failed", "the Job has the condition Failed"};
    bool completed = job ? status->complete : workload_rolled_out(version);
    return (struct ruling){completed ? OUTCOME_COMPLETED : OUTCOME_NONE, .final = completed};
}
