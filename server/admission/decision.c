#include "server/admission/decision.h"

#include "policy/cluster/evidence.h"
#include "policy/model/hook.h"
#include "policy/outcome/tracked_rollout.h"
#include "policy/workloads/change.h"
#include "policy/workloads/needs.h"
#include "server/admission/subject.h"
#include "server/admission/warnings.h"

#define MODE_LABEL "berth/mode"

struct work {
    const struct question *question;
    struct arena *arena;
    struct metadata ns;
    struct decision decision;
    struct warnings warnings;
};

static void read_namespace(struct work *work)
{
    const struct question *question = work->question;
    const struct namespace_object *ns =
        evidence_find(question->evidence, KIND_NAMESPACE, "", question->review->ns);
    if (ns)
        work->ns = ns->metadata;
    const char *label = label_value(work->ns.labels, MODE_LABEL);
    if (label && !mode_parse(label, &work->decision.mode))
        warnings_add(&work->warnings,
                     "the namespace's label " MODE_LABEL " is ignored: \"%s\" is not " MODE_CHOICES, label);
}

static enum rule skipping_rule(const struct work *work)
{
    const struct question *question = work->question;
    const struct review *review = question->review;
    if (text_equal(review->ns, "kube-system") || text_equal(review->ns, question->own_namespace) ||
        text_listed(question->config->exempt_namespaces, review->ns))
        return RULE_EXEMPT_NAMESPACE;
    if (work->decision.mode == MODE_OFF)
        return RULE_MODE_OFF;
    if (text_listed(question->config->exempt_users, review->user))
        return RULE_EXEMPT_USER;
    return review_is_no_rollout(review, work->arena) ? RULE_NOT_A_ROLLOUT : RULE_NONE;
}

static bool waits_for_a_stuck_pod(const struct finding *finding)
{
    FOR_EACH (fix, finding->fixes)
        if (fix->type == FIX_DELETE_POD)
            return true;
    return finding->cause == CAUSE_UNREADY_POD;
}

static enum rule passing_rule(const struct work *work, struct change change)
{
    if (!work->decision.starts_pods)
        return RULE_NO_NEW_PODS;
    if (!change_starts_rollout(change))
        return RULE_REPLICAS;
    if (change.desired->object.kind == KIND_JOB)
        return hook_only_for_recovery(hook_of(&change.desired->metadata)) ? RULE_RECOVERY_HOOK : RULE_NONE;
    if (!change.current)
        return change_is_recreation(work->question->evidence, change, work->arena) ? RULE_RECREATION
                                                                                   : RULE_NONE;
    if (change_is_rollback(work->question->evidence->cluster, change))
        return RULE_ROLLBACK;
    bool degraded = workload_degraded(change.current) || waits_for_a_stuck_pod(&work->decision.finding);
    return degraded ? RULE_DEGRADED : RULE_NONE;
}

static void consider_override(struct work *work, label_set annotations, const char *holder)
{
    struct decision *decision = &work->decision;
    if (decision->rule != RULE_NONE)
        return;
    struct override override = override_read(annotations, holder, work->question->now_ms, work->arena);
    if (override.state == OVERRIDE_ACTIVE) {
        decision->rule = RULE_OVERRIDE;
        decision->override = override;
    }
    /* An expired one is left behind after every use, so it is worth a word only when it would have mattered.
     */
    if (override.state == OVERRIDE_INVALID || (override.complaint && decision->finding.refused))
        warnings_add(&work->warnings, "%s", override.complaint);
}

/* What goes back to sleep at once needs no room and no turn. A hook Job runs all the same. */
static void consider_suspension(struct work *work, struct change change)
{
    const struct question *question = work->question;
    const struct suspension_rules *rules = &question->config->suspension;
    const struct object *object = &change.desired->object;
    const char *ns = question->review->ns;
    if (!(work->decision.starts_pods || change_starts_rollout(change)) ||
        suspension_value(rules, change.desired->metadata.annotations, GAVE_UP_KEY) ||
        !namespace_is_suspended(rules, evidence_find(question->evidence, KIND_NAMESPACE, "", ns),
                                question->own_namespace))
        return;
    const char *fate = change.desired->replicas > 0 ? "will be scaled to zero" : "stays at zero";
    if (object->kind == KIND_JOB)
        fate = "runs while its workloads are at zero";
    else if (work->decision.rule == RULE_NONE)
        work->decision.rule = RULE_SUSPENDED;
    warnings_add(
        &work->warnings,
        "namespace %s is suspended, so %s %s %s; to wake it: kubectl annotate --overwrite namespace %s "
        "%s" DESIRED_STATE_KEY "=" STATE_RUNNING,
        ns, KINDS[object->kind].name, object->name, fate, ns, rules->prefix);
}

/* Without these kinds Berth cannot see a namespace's mode or override, or recognise a rollback. */
static const char *missing_right(const struct work *work, struct change change)
{
    kind_set needed = KIND_BIT(KIND_NAMESPACE);
    if (change.current && change.desired->object.kind == KIND_DEPLOYMENT)
        needed |= KIND_BIT(KIND_REPLICA_SET);
    if (change.current && change.desired->object.kind == KIND_STATEFUL_SET)
        needed |= KIND_BIT(KIND_CONTROLLER_REVISION);
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (needed & work->question->evidence->unreadable & KIND_BIT(kind))
            return arena_printf(work->arena, "Berth may not read %s, so it cannot tell what must always pass",
                                KINDS[kind].plural);
    return NULL;
}

static void consider_refusal(struct work *work, struct change change)
{
    const struct question *question = work->question;
    const struct review *review = question->review;
    struct decision *decision = &work->decision;
    if (!decision->finding.refused || decision->rule != RULE_NONE)
        return;
    /* Whoever refuses `unknown` has asked for refusals while Berth is cut off. */
    bool doubted = question->doubt && decision->finding.verdict != VERDICT_UNKNOWN;
    const char *doubt = doubted ? question->doubt : missing_right(work, change);
    if (doubt) {
        decision->rule = RULE_UNCONFIRMED;
        APPEND(work->arena, decision->finding.notes, doubt);
        return;
    }
    decision->would_refuse = true;
    if (decision->mode != MODE_ENFORCE)
        return;
    if (review->dry_run && text_listed(question->config->dry_run_users, review->user))
        decision->rule = RULE_DRY_RUN_USER;
    else
        decision->refusal = arena_printf(work->arena, "%s\n  to go ahead anyway: %s",
                                         finding_text(&decision->finding, work->arena),
                                         override_command(review->ns, question->now_ms, work->arena));
}

static void warn_of_decision(struct work *work)
{
    const struct decision *decision = &work->decision;
    if (!decision->refusal && (decision->finding.verdict != VERDICT_FITS || decision->finding.refused))
        warnings_add_verdict(&work->warnings, &decision->finding);
    warnings_add_notes(&work->warnings, &decision->finding);
    if (decision->finding.refused && !decision->refusal)
        warnings_add(&work->warnings, "admitted because %s",
                     decision->rule == RULE_NONE ? "the mode is warn: enforce would refuse it"
                                                 : RULES[decision->rule].because);
}

static void waive_turn(struct work *work)
{
    struct decision *decision = &work->decision;
    if (!work->question->turn_doubt || !(decision->stagger.group.name || decision->stagger.slot.count))
        return;
    decision->stagger = (struct stagger_part){0};
    decision->rule = RULE_UNCONFIRMED;
    warnings_add(&work->warnings, "admitted without waiting for its turn: %s", work->question->turn_doubt);
}

static const char *change_name(struct change change)
{
    if (change_starts_rollout(change))
        return "rollout";
    return change.current && change.current->replicas != change.desired->replicas ? "scale" : "other";
}

static void judge(struct work *work, const struct subject *subject)
{
    const struct question *question = work->question;
    struct decision *decision = &work->decision;
    struct change change = subject->change;
    decision->starts_pods = change_starts_pods(change);
    decision->replicas = change.desired->replicas;
    decision->generation = subject->generation;
    decision->change = change_name(change);
    decision->template = template_tag(change.desired);
    decision->needs = change_needs(change);
    if (question->view)
        cache_view_narrow(question->view, decision->needs);
    decision->finding = headroom_judge(question->evidence, &question->config->headroom, change, work->arena);
    strictness_apply(&question->config->strict, question->evidence->cluster, &decision->finding, work->arena);
    decision->rule = passing_rule(work, change);
    consider_suspension(work, change);
    consider_override(work, change.desired->metadata.annotations, "workload");
    consider_override(work, work->ns.annotations, "namespace");
    consider_refusal(work, change);
    warn_of_decision(work);
    struct stagger_question stagger = {question, subject, work->ns.annotations, missing_right(work, change)};
    decision->stagger = stagger_part_of(&stagger, decision, &work->warnings);
    waive_turn(work);
    decision->finding = finding_without_data(&decision->finding);
}

/* Even under the strict switches: they are about the cluster, and this is Berth's own shortcoming. */
static void admit_unjudged(struct work *work, const struct subject *subject)
{
    work->decision.finding = (struct finding){.verdict = VERDICT_UNKNOWN, .cause = subject->cause};
    APPEND(work->arena, work->decision.finding.reasons, subject->reason);
    warnings_add(&work->warnings, "admitted unchecked: %s",
                 subject->detail ? subject->detail : subject->reason);
}

static void decide(void *context)
{
    struct work *work = context;
    struct decision *decision = &work->decision;
    read_namespace(work);
    decision->rule = skipping_rule(work);
    decision->skipped = decision->rule != RULE_NONE;
    if (decision->skipped)
        return;
    struct subject subject =
        subject_read(work->question->review, work->question->evidence->cluster, work->arena);
    if (subject.change.desired)
        judge(work, &subject);
    else
        admit_unjudged(work, &subject);
    if (decision->mode >= MODE_WARN)
        decision->warnings = text_list_of(work->warnings.lines);
}

#define OUT_OF_MEMORY "judging it needs more memory than one review may use"

static struct decision out_of_memory(enum mode mode)
{
    static const char *reasons[] = {OUT_OF_MEMORY};
    static const char *const WARNINGS[] = {WARNING_PREFIX "admitted unchecked: " OUT_OF_MEMORY};
    return (struct decision){
        .mode = mode,
        .finding = {.verdict = VERDICT_UNKNOWN, .cause = CAUSE_OUT_OF_MEMORY, .reasons = {reasons, 1, 1}},
        .warnings = {WARNINGS, mode >= MODE_WARN},
    };
}

struct decision decision_make(const struct question *question, struct arena *arena)
{
    struct work work = {.question = question,
                        .arena = arena,
                        .decision = {.mode = question->config->mode},
                        .warnings = {.arena = arena}};
    return arena_attempt(arena, decide, &work) ? work.decision : out_of_memory(work.decision.mode);
}

const char *decision_verdict(const struct decision *decision)
{
    return decision->skipped ? "skipped" : verdict_name(decision->finding.verdict);
}

const char *decision_name(const struct decision *decision)
{
    if (decision->retry_after_seconds)
        return "delayed";
    return decision->refusal ? "refused" : decision->warnings.count ? "warned" : "admitted";
}
