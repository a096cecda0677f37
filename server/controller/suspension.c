/* Puts namespaces to sleep and wakes them, as policy/suspension/plan.h says. */
#include <stdlib.h>

#include "server/base/clock.h"
#include "server/controller/recent_starts.h"
#include "server/controller/suspension_report.h"
#include "server/controller/suspension_write.h"
#include "server/controller/zone_cache.h"

struct suspension_state {
    struct recent_starts wakes;
    struct zone_cache zones;
    history_vector histories; /* on the heap */
};

static bool prepare(struct pass *pass, struct error *error)
{
    struct suspension_state *state = pass->state;
    /* Waking must not depend on the Lease. If that cannot be read, the pace is kept in memory only. */
    if (!state->wakes.loaded && !recent_starts_load(&state->wakes, &WORKLOAD_STARTS, pass, error)) {
        log_write(LOG_DEBUG, "suspension: %s", error->text);
        state->wakes.starts = (paced_starts){0};
        state->wakes.version = NULL;
    }
    state->wakes.loaded = true;
    return true;
}

static void plan(struct pass *pass, const struct evidence *evidence)
{
    const struct suspension_state *state = pass->state;
    const struct config *config = pass->config;
    struct suspension_question question = {
        .query = {&config->suspension, evidence, pass->setup->own_namespace, pass->now_ms},
        .stagger = &config->stagger,
        .headroom = &config->headroom,
        .histories = state->histories,
        .starts = state->wakes.starts,
        .dry_run = pass->setup->dry_run,
        .context = pass,
        .send_state = step_send_state,
        .zones = &state->zones.zones};
    struct suspension_plan *plan = pass->plan = NEW(pass->arena, struct suspension_plan);
    *plan = suspension_plan(&question, pass->arena);
}

static enum write_result take_step(struct pass *pass, struct namespace_plan *ns, const struct step *step)
{
    struct suspension_plan *plan = pass->plan;
    enum write_result result = step_send(pass, step);
    if (result == WRITE_DONE && (step->type == STEP_SLEEP || step->type == STEP_GIVE_UP))
        history_count(&plan->histories.items[step->history_at], step, pass->now_ms);
    if (result == WRITE_REFUSED)
        APPEND(pass->arena, ns->problems, {"WriteRefused", step_refusal(step, pass->arena), true});
    return result;
}

/* Before the wakes are made, so that a leader that dies leaves the next one its pace. */
static void save_starts(struct pass *pass, struct recent_starts *recent, struct suspension_plan *plan)
{
    struct error error;
    size_t earlier = plan->starts.count;
    FOR_EACH (ns, plan->namespaces)
        FOR_EACH (step, ns->steps)
            if (step->start.group)
                APPEND(pass->arena, plan->starts, step->start);
    if (plan->starts.count > earlier && !recent_starts_save(recent, pass, plan->starts, &error)) {
        log_write(LOG_WARNING, "suspension: a new leader would not know the pace of waking: %s", error.text);
        /* Loading it again would forget the starts that it lacks. */
        struct lease lease;
        recent->version =
            write_read_record(pass, &WORKLOAD_STARTS.record, &lease, &error) ? lease.version : NULL;
    }
    recent->loaded = false; /* its version points into the pass's arena until it is replaced */
    plan->starts.count = earlier;
}

/* A start counts from the API server's answer, and a refused one gives its turn back. */
static void take_steps(struct pass *pass, struct suspension_plan *plan, struct namespace_plan *ns)
{
    if (ns->note.type != STEP_NONE && take_step(pass, ns, &ns->note) == WRITE_DONE)
        report_news(pass, ns);
    FOR_EACH (step, ns->steps) {
        enum write_result result = take_step(pass, ns, step);
        step->start.time_ms = clock_now_ms();
        if (step->start.group && (result == WRITE_DONE || result == WRITE_UNCERTAIN))
            APPEND(pass->arena, plan->starts, step->start);
        else if (step->start.group)
            pass_again_in(pass, 0);
    }
}

static bool keep_histories(struct suspension_state *state, history_vector histories, struct error *error)
{
    struct history *kept = realloc(state->histories.items, (histories.count + 1) * sizeof *kept);
    if (!kept)
        return error_set(error, "out of memory");
    for (size_t i = 0; i < histories.count; i++)
        kept[i] = histories.items[i];
    state->histories = (history_vector){kept, histories.count, histories.count};
    histories_sort(state->histories);
    return true;
}

static bool act(struct pass *pass, struct error *error)
{
    struct suspension_state *state = pass->state;
    struct suspension_plan *plan = pass->plan;
    pass_again_at(pass, plan->next_ms);
    save_starts(pass, &state->wakes, plan);
    FOR_EACH (ns, plan->namespaces)
        take_steps(pass, plan, ns);
    if (!recent_starts_replace(&state->wakes, plan->starts, error) ||
        !keep_histories(state, plan->histories, error))
        return false;
    FOR_EACH (ns, plan->namespaces)
        FOR_EACH (problem, ns->problems)
            report_notice(pass, ns, problem);
    if (plan->missing_zones.count == 0) {
        report_plan(plan);
        return true;
    }
    pass_again_in(pass, 0);
    return zone_cache_load(&state->zones, text_list_of(plan->missing_zones), error);
}

static void forget(void *context)
{
    struct suspension_state *state = context;
    arena_free(&state->wakes.arena);
    zone_cache_free(&state->zones);
    free(state->histories.items);
    report_plan(&(struct suspension_plan){0});
}

const struct reconciler SUSPENSION_RECONCILER = {
    .name = "suspension",
    .kinds = KIND_BIT(KIND_NAMESPACE) | KIND_BIT(KIND_DEPLOYMENT) | KIND_BIT(KIND_STATEFUL_SET) |
             KIND_BIT(KIND_CRON_JOB),
    .state_size = sizeof(struct suspension_state),
    .prepare = prepare,
    .plan = plan,
    .act = act,
    .forget = forget,
};
