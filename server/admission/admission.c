#include "server/admission/admission.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "policy/cluster/evidence.h"
#include "policy/workloads/needs.h"
#include "server/admission/capacity.h"
#include "server/admission/question.h"
#include "server/admission/refusals.h"
#include "server/admission/releases.h"
#include "server/admission/reservations.h"
#include "server/admission/turn_metrics.h"
#include "server/admission/turns.h"
#include "server/audit/line.h"
#include "server/base/clock.h"
#include "server/base/metrics.h"

enum {
    REREAD_TIMEOUT_MS = 2000,
    DRY_RUNS_MS = 1500,
    CALLS_MS = 3500, /* for all calls to the API server; with a pause, inside the webhook's timeout of 5 s */
};

static const struct metric DECISIONS = {.name = "berth_decisions_total",
                                        .help = "Reviews that were answered.",
                                        .type = METRIC_COUNTER,
                                        .labels = {"mode", "verdict", "decision"}};
static const struct metric DURATION = {
    .name = "berth_review_duration_seconds",
    .help = "The time from a review's last byte to its decision.",
    .type = METRIC_HISTOGRAM,
    .bounds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5}};

struct admission {
    struct admission_setup setup;
    struct reservations *reservations;
    struct lease_updates updates;
    struct capacity capacity;
};

/* One review on its way. */
struct review_context {
    struct admission *admission;
    const struct config *config;
    struct arena *arena;
    int64_t now_ms, started_us;
    struct review review;
    struct helm_record record; /* its name is NULL unless the review is of one */
    struct review_result result;
    struct allowance allowance;
    bool starved; /* it could not be parsed, through no fault of its own */
    bool evidence_dated;
    int64_t evidence_age_ms;

    /* What the latest decision saw. */
    kind_set lapsed;
    char ns_version[128];
    uint64_t limits_digest;

    /* What the next one is told. */
    object_list overlay;
    struct dry_runs dry_runs; /* those that were made */
    kind_set reread;
    const struct merged_workload *merged;
    const struct admitted_release *admitted;
    const char *unconfirmed, *no_wait; /* as in struct admission_request */
    char lapse[128];
};

#define TOO_LARGE_TO_WAIT "the review takes too much memory to wait for the API server"

static const char *version_of(const struct namespace_object *ns)
{
    return ns && ns->metadata.version ? ns->metadata.version : "";
}

/* The caller has a worker. */
static void decide(struct review_context *request)
{
    struct admission *admission = request->admission;
    const struct config *config = request->config;
    struct cache_view view;
    struct reservation_loan loan;
    cache_read(admission->setup.cache, (struct age_limits){config->live_max_age_ms, config->saved_max_age_ms},
               &view);
    view.evidence.overlay = request->overlay;
    view.evidence.pod_answers = request->dry_runs.arena ? &request->dry_runs.answers : NULL;
    view.evidence.held = reservations_borrow(admission->reservations, view.evidence.cluster, &request->review,
                                             &loan, request->arena);
    struct question question = {.review = &request->review,
                                .evidence = &view.evidence,
                                .view = &view,
                                .config = config,
                                .own_namespace = admission->setup.own_namespace,
                                .record = request->record.name ? &request->record : NULL,
                                .merged = request->merged,
                                .admitted = request->admitted,
                                .cannot_write = admission->setup.dry_run,
                                .unconfirmed = request->unconfirmed,
                                .no_wait = request->no_wait,
                                .now_ms = request->now_ms};
    request->result = question_decide(&question, request->arena);
    request->evidence_dated = view.dated;
    request->evidence_age_ms = view.age_ms;
    request->lapsed = view.lapsed;
    snprintf(request->ns_version, sizeof request->ns_version, "%s",
             version_of(evidence_find(&view.evidence, KIND_NAMESPACE, "", request->review.ns)));
    if (request->result.decision.would_refuse)
        request->limits_digest = cached_limits_digest(view.evidence.cluster, request->review.ns);
    cache_release(admission->setup.cache);
    reservations_return(&loan);
}

static void decide_again(struct review_context *request)
{
    allowance_take_worker(&request->allowance);
    decide(request);
    allowance_return_worker(&request->allowance);
}

static int64_t calls_deadline_ms(const struct review_context *request)
{
    return request->started_us / 1000 + CALLS_MS;
}

static bool namespace_has_changed(const struct review_context *request)
{
    FOR_EACH (object, request->overlay)
        if ((*object)->kind == KIND_NAMESPACE && text_equal((*object)->name, request->review.ns))
            return !text_equal(version_of((const struct namespace_object *)*object), request->ns_version);
    return false;
}

static int64_t reread_timeout_ms(const struct review_context *request)
{
    return min64(REREAD_TIMEOUT_MS, calls_deadline_ms(request) - clock_monotonic_ms());
}

/* Returns why it failed, or NULL. */
static const char *reread(struct review_context *request, kind_set kinds)
{
    if (!allowance_begin_calls(&request->allowance))
        return TOO_LARGE_TO_WAIT;
    const char *ns = request->review.ns;
    struct error error;
    if (cache_reread(request->admission->setup.cache, ns, kinds, reread_timeout_ms(request), request->arena,
                     &request->overlay, &error)) {
        request->reread |= kinds;
        return NULL;
    }
    log_write(LOG_WARNING, "cannot confirm a refusal in %s: %s", ns, error.text);
    return kinds & LIMIT_KINDS ? "its namespace, quotas and limit ranges could not be reread"
                               : "its namespace could not be reread";
}

/* Names a watch that the decision needed but that was not live, or gives NULL. A reread stands in for one. */
static const char *find_lapse(struct review_context *request, kind_set needs)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (needs & request->lapsed & ~request->reread & KIND_BIT(kind)) {
            snprintf(request->lapse, sizeof request->lapse, "Berth's watch of %s is not live",
                     KINDS[kind].plural);
            return request->lapse;
        }
    return NULL;
}

static kind_set kinds_to_reread(const struct review_context *request)
{
    const struct decision *decision = &request->result.decision;
    kind_set kinds = KIND_BIT(KIND_NAMESPACE) | (decision->finding.namespace_limit ? LIMIT_KINDS : 0) |
                     request->result.absent_kinds;
    return decision->would_refuse ? kinds & ~request->reread : 0;
}

/* A manifest is not the whole of what Helm will store. */
static void confirm_release(struct review_context *request)
{
    struct error error;
    request->merged = release_reread(request->admission->setup.kube, &request->record, request->review.ns,
                                     reread_timeout_ms(request), request->arena, &error);
    if (!request->merged) {
        log_write(LOG_WARNING, "cannot confirm a refusal in %s: %s", request->review.ns, error.text);
        request->unconfirmed = "its live workloads could not be reread";
    }
    decide_again(request);
}

/*
 * An override may have been set a moment ago, or a quota raised, and no watch may show that yet. It runs in
 * every mode, so that `wouldRefuse` is what `enforce` does. A second round is for a verdict that comes to
 * rest on a limit.
 */
static void confirm_verdict(struct review_context *request)
{
    for (kind_set kinds; !request->unconfirmed && (kinds = kinds_to_reread(request));) {
        request->unconfirmed = reread(request, kinds);
        if (request->unconfirmed || kinds & ~(KIND_BIT(KIND_NAMESPACE) | LIMIT_KINDS) ||
            namespace_has_changed(request) ||
            (kinds & LIMIT_KINDS && reread_limits_differ(request->overlay, request->limits_digest)))
            decide_again(request);
    }
    if (request->record.name && !request->merged && !request->unconfirmed &&
        request->result.decision.would_refuse)
        confirm_release(request);
    if (request->unconfirmed || !request->result.decision.would_refuse)
        return;
    request->unconfirmed = find_lapse(request, request->result.needs);
    if (request->unconfirmed)
        decide_again(request);
}

static void take_turn(struct review_context *request)
{
    struct admission *admission = request->admission;
    if (request->result.decision.stagger.group.name && !allowance_begin_calls(&request->allowance)) {
        request->unconfirmed = request->no_wait = TOO_LARGE_TO_WAIT;
        decide_again(request);
    }
    turns_decide(&admission->updates, &request->result, calls_deadline_ms(request));
}

/* A delay needs none of this: its client comes back, and is judged anew. */
static void confirm_turn(struct review_context *request)
{
    kind_set needs = request->result.needs & ROLLOUT_KINDS;
    if (!(request->reread & KIND_BIT(KIND_NAMESPACE)))
        request->no_wait =
            request->unconfirmed ? request->unconfirmed : reread(request, KIND_BIT(KIND_NAMESPACE));
    if (!request->no_wait)
        request->no_wait = find_lapse(request, needs);
    if (!request->no_wait && !namespace_has_changed(request))
        return;
    if (!request->unconfirmed)
        request->unconfirmed = request->no_wait;
    decide_again(request);
    confirm_verdict(request);
    take_turn(request);
}

static bool refuses(const struct decision *decision)
{
    return decision->would_refuse || (decision->refusal && !decision->retry_after_seconds);
}

/* Another replica may have admitted it. That is asked only where the answer can matter. */
static void look_for_release(struct review_context *request)
{
    const struct review_result *result = &request->result;
    const struct decision *decision = &result->decision;
    bool objects = decision->would_refuse || decision->stagger.group.name || decision->stagger.slot.count ||
                   result->dry_runs.inquiries.count;
    bool matters =
        objects || decision->stagger.may_join || result->ordered || decision_warnings(decision).count;
    if (!result->helm_write.release_ns || !matters)
        return;
    struct error error;
    error_set(&error, TOO_LARGE_TO_WAIT);
    bool known = allowance_begin_calls(&request->allowance) &&
                 release_find(&request->admission->updates, &result->helm_write, request->arena,
                              &request->admitted, &error);
    if (!known && objects) {
        log_write(LOG_WARNING, "cannot read the admitted releases of namespace %s: %s", request->review.ns,
                  error.text);
        request->unconfirmed = request->no_wait =
            "Berth could not tell whether its release was admitted as a whole";
    }
    if (request->admitted || request->unconfirmed)
        decide_again(request);
}

/* Where that fails, the model's verdict stands. */
static void ask_for_pods(struct review_context *request)
{
    if (request->result.dry_runs.inquiries.count == 0 || !allowance_begin_calls(&request->allowance))
        return;
    request->dry_runs = request->result.dry_runs;
    dry_runs_ask(&request->dry_runs, request->admission->setup.kube,
                 min64(DRY_RUNS_MS, calls_deadline_ms(request) - clock_monotonic_ms()));
    FOR_EACH (inquiry, request->dry_runs.inquiries) {
        const struct pod_answer *answer = &inquiry->question.answer;
        if (answer->outcome == POD_UNCHECKED && !inquiry->question.model_rejects)
            log_write(LOG_INFO, "no dry run showed the pod of %s/%s: %s", answer->workload.ns,
                      answer->workload.name, answer->text);
    }
    if (request->dry_runs.answers.count > 0)
        decide_again(request);
}

static void confirm_and_take_turn(struct review_context *request)
{
    bool live = cache_is_live(request->admission->setup.cache);
    if (live) {
        look_for_release(request);
        ask_for_pods(request);
        confirm_verdict(request);
    }
    bool refused_already = refuses(&request->result.decision);
    take_turn(request);
    if (live && !refused_already && refuses(&request->result.decision))
        confirm_turn(request);
}

static void follow_admission(struct review_context *request)
{
    struct admission *admission = request->admission;
    struct review_result *result = &request->result;
    struct reservation_terms terms = {result->generation, request->config->hold_ms,
                                      .replicas = result->replicas};
    if (result->decision.refusal || request->review.dry_run)
        return;
    if (terms.duration_ms > 0 && result->starts_pods)
        reservations_add(admission->reservations, &request->review, terms, request->arena);
    if (terms.duration_ms > 0)
        release_reserve_room(admission->reservations, &request->review, result, request->config);
    if (result->admitted.until_ms && admission->setup.kube && !admission->setup.dry_run &&
        allowance_begin_calls(&request->allowance))
        release_announce(&admission->updates, result, calls_deadline_ms(request));
}

static void write_answer(const struct review_context *request, struct buffer *answer)
{
    const struct decision *decision = &request->result.decision;
    const struct review *review = &request->review;
    struct tag_text template = template_tag_format(request->result.template);
    char generation[24];
    snprintf(generation, sizeof generation, "%" PRId64, request->result.generation);
    const struct label annotations[] = {
        {"verdict", decision_verdict(decision)},
        {"forecast", forecast_name(decision->finding.forecast)},
        {"decision", decision_name(decision)},
        {"mode", mode_name(decision->mode)},
        {"rule", RULES[decision->rule].name},
        {"cause", cause_name(decision->finding.cause)},
        {"wouldRefuse", decision->would_refuse ? "true" : "false"},
        {"stagger", decision->stagger.outcome},
        {"uid", review->uid},
        {"name", review->name[0] ? review->name : NULL},
        {"objectUid", review->object_uid[0] ? review->object_uid : NULL},
        {"generation", request->result.change ? generation : NULL},
        {"template", request->result.change ? template.text : NULL},
        {"change", request->result.change},
    };
    review_write_answer(answer, &(struct review_answer){.uid = request->review.uid,
                                                        .refusal = decision->refusal,
                                                        .retry_after_seconds = decision->retry_after_seconds,
                                                        .warnings = decision_warnings(decision),
                                                        .annotations = {annotations, COUNT_OF(annotations)}});
}

static void record(const struct review_context *request)
{
    const struct decision *decision = &request->result.decision;
    struct tag_text template = template_tag_format(request->result.template);
    struct audit_line line = {
        .time_ms = decision->stagger.start_ms ? decision->stagger.start_ms : request->now_ms,
        .duration_us = clock_monotonic_us() - request->started_us,
        .review = &request->review,
        .generation = request->result.generation,
        .template = request->result.change ? template.text : NULL,
        .change = request->result.change,
        .mode = mode_name(decision->mode),
        .verdict = decision_verdict(decision),
        .decision = decision_name(decision),
        .rule = RULES[decision->rule].name,
        .override_until = decision->override.until,
        .override_reason = decision->override.reason,
        .stagger = decision->stagger.outcome,
        .stagger_group = decision->stagger.group.name,
        .retry_after_seconds = decision->retry_after_seconds,
        .allowed = !decision->refusal,
        .would_refuse = decision->would_refuse,
        .finding = &decision->finding,
        .evidence_dated = request->evidence_dated,
        .evidence_age_ms = request->evidence_age_ms,
    };
    CLEANUP(buffer_free) struct buffer text = {0};
    audit_line_write(&text, &line);
    audit_log_add(request->admission->setup.audit_log, &text);
    metric_record(&DECISIONS, LABELS(line.mode, line.verdict, line.decision), 1);
    metric_record(&DURATION, NO_LABELS, (double)line.duration_us / 1e6);
    turn_metrics_count(decision);
    refusals_report(request->admission->setup.refusals, &request->review, decision);
}

static bool read_and_decide(struct review_context *request, const struct buffer *body, struct error *error)
{
    struct arena *arena = request->arena;
    allowance_take_worker(&request->allowance);
    allowance_begin_parsing(&request->allowance);
    const struct json *document = json_parse(arena, buffer_text(body), body->length, error);
    bool well_formed = document && review_read(document, &request->review, error);
    if (well_formed)
        request->record = release_read(&request->review, request->allowance.large, arena);
    /* What could not be parsed may be a release's record too. */
    arena->secret = !well_formed || request->record.name;
    if (well_formed && request->record.out_of_memory && !request->allowance.large) {
        well_formed = false;
        arena->at_limit = true;
    }
    if (well_formed) {
        allowance_begin_judging(&request->allowance);
        decide(request);
    } else {
        request->starved = !document && arena->starved;
        allowance_release(&request->allowance);
    }
    allowance_return_worker(&request->allowance);
    return well_formed;
}

/* A short body can be costly to parse too, and then waits with the large ones. */
static bool read_and_decide_by_size(struct review_context *request, const struct buffer *body,
                                    struct error *error)
{
    if (body_is_ordinary(body->length)) {
        bool well_formed = read_and_decide(request, body, error);
        if (well_formed || !request->arena->at_limit)
            return well_formed;
        arena_free(request->arena);
    }
    allowance_make_large(&request->allowance);
    return read_and_decide(request, body, error);
}

static bool answer_request(struct review_context *request, const struct buffer *body, struct buffer *answer,
                           struct error *error)
{
    if (!read_and_decide_by_size(request, body, error)) {
        answer->failed |= request->starved;
        return request->starved;
    }
    confirm_and_take_turn(request);
    follow_admission(request);
    write_answer(request, answer);
    record(request);
    return true;
}

bool admission_review(struct admission *admission, const struct buffer *body, struct arena *arena,
                      struct buffer *answer, struct error *error)
{
    BORROWED_CONFIG *config = live_config_borrow(admission->setup.config);
    struct review_context request = {.admission = admission,
                                     .config = config,
                                     .arena = arena,
                                     .allowance = {&admission->capacity, arena},
                                     .now_ms = clock_now_ms(),
                                     .started_us = clock_monotonic_us()};
    bool well_formed = answer_request(&request, body, answer, error);
    allowance_release(&request.allowance);
    if (request.record.name)
        explicit_bzero(body->bytes, body->length);
    arena->secret = false;
    turns_pause(request.result.decision.stagger.start_ms);
    return well_formed;
}

void admission_refresh_metrics(struct admission *admission)
{
    turn_metrics_refresh(&admission->updates);
}

struct admission *admission_new(struct admission_setup setup, struct error *error)
{
    struct admission *admission = malloc(sizeof *admission);
    if (!admission) {
        error_set(error, "out of memory");
        return NULL;
    }
    *admission =
        (struct admission){.setup = setup,
                           .reservations = reservations_new(setup.cache, error),
                           .updates = lease_updates_of(setup.kube, setup.own_namespace, setup.cache)};
    refusals_begin();
    capacity_init(&admission->capacity);
    if (admission->reservations)
        return admission;
    free(admission);
    return NULL;
}

void admission_free(struct admission *admission)
{
    if (admission)
        reservations_free(admission->reservations);
    free(admission);
}
