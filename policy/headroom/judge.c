#include "policy/headroom/judge.h"

#include <inttypes.h>

#include "policy/headroom/autoscaler.h"
#include "policy/headroom/awaited.h"
#include "policy/headroom/fixes.h"
#include "policy/headroom/notes.h"
#include "policy/headroom/risk.h"
#include "policy/headroom/simulation/bounds.h"
#include "policy/headroom/strict.h"

enum { SHARE_OF_BUDGET = 4 };

struct hearing {
    struct trial *trial;
    struct arena *arena;
    size_t subject;
    struct scenario worst; /* judges the subject alone, with no hope granted */
    const struct pod_spec *spec;
    struct doubts doubts;
    struct finding finding;
    bool may_adopt_current;
};

const char *evidence_unusable(const struct evidence *evidence)
{
    if (evidence->unusable)
        return evidence->unusable;
    if (evidence->unreadable & (KIND_BIT(KIND_NODE) | KIND_BIT(KIND_POD)))
        return "Berth lacks the right to read nodes or pods";
    return evidence->cluster->nodes.count == 0 ? "the evidence has no nodes" : NULL;
}

static void conclude(struct hearing *hearing, enum verdict verdict, const char *phrase, struct doubt why)
{
    struct finding *finding = &hearing->finding;
    const struct object *object = &finding->workload->object;
    finding->verdict = verdict;
    finding->cause = why.cause;
    finding->summary = arena_printf(hearing->arena, "%s %s/%s %s%s%s.", KINDS[object->kind].name, object->ns,
                                    object->name, phrase, why.text ? ": " : "", why.text ? why.text : "");
    if (why.text)
        APPEND(hearing->arena, finding->reasons, why.text);
}

static void add_doubts(struct hearing *hearing, size_t from)
{
    for (size_t i = from; i < hearing->doubts.list.count; i++)
        APPEND(hearing->arena, hearing->finding.reasons, hearing->doubts.list.items[i].text);
}

static void conclude_from_doubts(struct hearing *hearing)
{
    conclude(hearing, VERDICT_AT_RISK, "is at risk", hearing->doubts.list.items[0]);
    add_doubts(hearing, 1);
}

static const char *progress(const struct hearing *hearing, const struct jam *jam)
{
    const struct workload *workload = hearing->finding.workload;
    if (jam->updated < 0 || workload->object.kind == KIND_JOB)
        return "";
    return arena_printf(hearing->arena, " at %" PRId64 " of %" PRId32 " pods updated", jam->updated,
                        workload->replicas);
}

static void add_jam(struct hearing *hearing, const struct jam *jam)
{
    struct finding *finding = &hearing->finding;
    const char *pool =
        jam->census ? exhausted_node_pool(hearing->trial->evidence, hearing->spec, hearing->arena) : NULL;
    finding->namespace_limit = jam->namespace_limit;
    if (jam->census)
        APPEND(hearing->arena, finding->reasons, jam->census);
    if (pool)
        APPEND(hearing->arena, finding->reasons, pool);
    /* A quota stalls it on any number of nodes. */
    seat_vector absent = jam->census || !jam->namespace_limit
                             ? absent_seats(hearing->trial->evidence, hearing->trial->rules, hearing->arena)
                             : (seat_vector){0};
    if (absent.count > 0)
        APPEND(hearing->arena, finding->reasons, absent_seats_text(absent, hearing->arena));
}

static void conclude_stall(struct hearing *hearing, const struct scenario *best, part_list together)
{
    struct trial *trial = hearing->trial;
    trial_allow(trial, SHARE_OF_BUDGET);
    struct jam jam = jam_find(trial, best);
    const char *phrase =
        together.count ? "fits alone, but not with the rest of the release; it would stall" : "would stall";
    conclude(hearing, VERDICT_STALLS, arena_printf(hearing->arena, "%s%s", phrase, progress(hearing, &jam)),
             (struct doubt){jam.cause, jam.detail});
    add_jam(hearing, &jam);
    if (together.count)
        APPEND(hearing->arena, hearing->finding.reasons,
               "the release's workloads cannot all finish together");

    struct scenario fixed = hearing->worst;
    if (together.count)
        BORROW(fixed.parts, together);
    /* With the quota mended, nodes are as much another's concern as they were before. */
    fixed.hopes = jam.quotas.count ? HOPE_NEW_NODE : 0;
    fixed.nodes_unknown = best->nodes_unknown;
    fixes_find(trial, &fixed, hearing->subject, &jam, &hearing->finding);
}

static void conclude_risk(struct hearing *hearing, enum answer stalls)
{
    struct trial *trial = hearing->trial;
    if (hearing->doubts.reach > DOUBT_FIT) {
        conclude_from_doubts(hearing);
    } else {
        conclude(hearing, VERDICT_AT_RISK, "is at risk",
                 risk_name(trial, &hearing->worst, hearing->spec, stalls));
        add_doubts(hearing, 0);
    }
    if (stalls != ANSWER_YES)
        return;
    trial_allow(trial, SHARE_OF_BUDGET);
    struct jam jam = jam_find(trial, &hearing->worst);
    APPEND(hearing->arena, hearing->finding.reasons,
           arena_printf(hearing->arena, "it could stall%s: %s", progress(hearing, &jam), jam.detail));
    add_jam(hearing, &jam);
    if (hearing->doubts.list.count == 0)
        fixes_find(trial, &hearing->worst, hearing->subject, &jam, &hearing->finding);
}

static struct scenario best_case(struct hearing *hearing)
{
    struct scenario best = hearing->worst;
    best.hopes = ALL_HOPES;
    best.nodes_unknown = hearing->doubts.reach == DOUBT_NODES;
    return best;
}

/* What Berth cannot see and could only help, so that it is worth a word only in place of a refusal. */
static bool stall_is_in_doubt(struct hearing *hearing)
{
    struct doubt doubt = {0};
    if (hearing->may_adopt_current)
        doubt = (struct doubt){"adopted-pods",
                               "it adopts pods whose template is unknown, and may have to replace them"};
    /* A default class or preemption may be what saves it. */
    if (hearing->trial->evidence->unreadable & KIND_BIT(KIND_PRIORITY_CLASS))
        doubt = (struct doubt){"missing-right", "Berth lacks the right to read priorityclasses"};
    if (!doubt.cause)
        return false;
    APPEND(hearing->arena, hearing->doubts.list, doubt);
    hearing->doubts.reach = DOUBT_ALL;
    hearing->finding.provable = false;
    return true;
}

/* Helm sends one object at a time, so a review cannot see what the rest of the release will free. */
static void mention_release(struct hearing *hearing, const struct scenario *best)
{
    struct trial *trial = hearing->trial;
    struct change change = best->parts.items[hearing->subject].change;
    if (!change.current || change.desired->unsubmitted)
        return;
    trial->release = release_members_beside(trial->evidence->cluster, change.desired, false, trial->arena);
    trial_allow(trial, SHARE_OF_BUDGET);
    if (trial->release.workloads.count + trial->release.other_pods.count > 0 &&
        may_finish(trial, best) == ANSWER_YES)
        APPEND(
            hearing->arena, hearing->finding.reasons,
            "it would fit if other workloads of its Helm release freed their room, which one object does not "
            "show: `berth check --helm -- upgrade ...` judges the whole release");
}

static void hear_trouble(struct hearing *hearing, enum answer stalls)
{
    struct scenario best = best_case(hearing);
    trial_allow(hearing->trial, SHARE_OF_BUDGET);
    if (hearing->doubts.reach < DOUBT_ALL && may_finish_somehow(hearing->trial, &best) == ANSWER_NO &&
        !stall_is_in_doubt(hearing)) {
        conclude_stall(hearing, &best, (part_list){0});
        mention_release(hearing, &best);
    } else {
        conclude_risk(hearing, stalls);
    }
}

/* Learns what the rollout is, and whether it fits with a margin and without preemption, as most do. */
static bool fits_with_ease(struct hearing *hearing, text_vector *notes)
{
    struct scenario easy = hearing->worst;
    easy.no_preemption = true;
    easy.tweak.extra_cpu = hearing->trial->rules->cpu_margin;
    struct world *world = world_new(hearing->trial, &easy, DETAIL_GLANCE);
    struct change change = easy.parts.items[hearing->subject].change;
    struct finding *finding = &hearing->finding;
    FOR_EACH (item, world->actors) {
        const struct actor *actor = *item;
        if (actor->role != ROLE_JUDGED)
            continue;
        hearing->spec = actor->cohort->form.spec;
        hearing->may_adopt_current = actor->may_adopt_current;
        hearing->doubts = doubts_about(world, actor, change);
        finding->provable = hearing->doubts.reach == DOUBT_FIT;
        finding->needed = hearing->spec->request;
        finding->new_pods =
            actor_starts(actor) * (change.desired->object.kind == KIND_JOB ? change.desired->replicas : 1);
        note_plan(world, actor, change, notes);
    }
    return bound_always_finishes(world) || (world->strangers > 0 && plainly_finishes(hearing->trial, &easy));
}

static void hear(struct hearing *hearing, part_list parts, enum joint joint)
{
    struct trial *trial = hearing->trial;
    text_vector notes = {0};
    trial_allow(trial, SHARE_OF_BUDGET);
    bool easy = fits_with_ease(hearing, &notes);
    if (!easy && !trial->outlines)
        trial->outlines = outlines_new(trial->evidence->cluster, trial->arena);
    /* Helm creates what a release adds before it deletes what the release drops. */
    struct change change = parts.items[hearing->subject].change;
    if (!easy && !change.current && !change.desired->unsubmitted)
        trial->release = release_members_beside(trial->evidence->cluster, change.desired, true, trial->arena);
    if (joint == JOINT_STALLS) {
        struct scenario best = best_case(hearing);
        conclude_stall(hearing, &best, parts);
        return;
    }
    enum answer stalls = easy || joint == JOINT_FITS ? ANSWER_NO : may_stall(trial, &hearing->worst);
    hearing->finding.short_of_room = stalls != ANSWER_NO;
    if (stalls != ANSWER_NO) {
        hear_trouble(hearing, stalls);
    } else if (hearing->doubts.list.count > 0) {
        conclude_from_doubts(hearing);
    } else {
        conclude(hearing, VERDICT_FITS, "fits", (struct doubt){0});
        hearing->finding.notes = notes;
        if (!easy)
            note_tightness(trial, &hearing->worst, &hearing->finding);
    }
}

struct finding judge_part(struct trial *trial, part_list parts, size_t subject, enum joint joint)
{
    struct change change = parts.items[subject].change;
    struct part *alone = NEW_ARRAY(trial->arena, struct part, parts.count);
    for (size_t i = 0; i < parts.count; i++)
        alone[i] = (struct part){parts.items[i].change, i == subject, parts.items[i].last};
    struct hearing hearing = {
        .trial = trial,
        .arena = trial->arena,
        .subject = subject,
        .worst = {.parts = {alone, parts.count}},
        .finding = {.workload = change.desired, .needed = change.desired->pod.spec->request}};
    const char *unusable = evidence_unusable(trial->evidence);
    trial->consulted = 0;
    trial->release = (struct release_members){0};
    trial_begin(trial);
    if (unusable)
        conclude(&hearing, VERDICT_UNKNOWN, "cannot be judged", (struct doubt){"no-evidence", unusable});
    else
        hear(&hearing, parts, joint);
    strict_apply(trial->evidence, &trial->rules->strict, change, &hearing.finding, trial->arena);
    return hearing.finding;
}

struct finding headroom_judge(const struct evidence *evidence, const struct headroom_rules *rules,
                              struct change change, struct arena *arena)
{
    struct trial trial = {.evidence = evidence, .rules = rules, .arena = arena};
    return judge_part(&trial, (part_list){&(struct part){.change = change}, 1}, 0, JOINT_UNKNOWN);
}
