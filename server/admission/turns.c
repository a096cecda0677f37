#include "server/admission/turns.h"

#include <time.h>

#include "server/admission/warnings.h"
#include "server/audit/line.h"
#include "server/base/clock.h"

struct work {
    struct claims *claims;
    const struct turn_question *question;
    struct arena *arena;
    struct decision decision;
    struct warnings warnings;
    const char *subject;    /* "Deployment shop/api" */
    const char *only_asked; /* why nothing is imposed, or NULL */
};

static const char *why_only_asked(const struct work *work)
{
    if (work->decision.mode != MODE_ENFORCE)
        return "the mode is warn";
    return work->question->review->dry_run ? "this is a dry run" : NULL;
}

static int64_t whole_seconds(int64_t duration_ms)
{
    return (duration_ms + SECOND_MS - 1) / SECOND_MS;
}

static void start_at(struct work *work, const char *outcome, int64_t start_ms)
{
    work->decision.stagger.outcome = outcome;
    work->decision.stagger.start_ms = start_ms;
}

static void delay(struct work *work, const char *cause, int64_t now_ms, int64_t seconds)
{
    struct time_text wait = duration_format(seconds * SECOND_MS);
    if (work->only_asked) {
        warnings_add(&work->warnings, "%s would wait about %s %s (%s)", work->subject, wait.text, cause,
                     work->only_asked);
        return;
    }
    work->decision.stagger.outcome = "delayed";
    work->decision.retry_after_seconds = seconds;
    work->decision.refusal = arena_printf(
        work->arena, "%s waits %s\n  come back in %s, at %s: kubectl and Helm do so by themselves",
        work->subject, cause, wait.text, timestamp_format(now_ms + seconds * SECOND_MS).text);
}

static void refuse(struct work *work, const char *cause, int64_t now_ms, int64_t again_ms)
{
    const char *advice = arena_printf(work->arena, "come back at %s, in %s", timestamp_format(again_ms).text,
                                      duration_format(whole_seconds(again_ms - now_ms) * SECOND_MS).text);
    work->decision.would_refuse = true;
    if (work->only_asked) {
        warnings_add(&work->warnings, "%s would be refused, as it %s; %s (%s)", work->subject, cause, advice,
                     work->only_asked);
        return;
    }
    work->decision.stagger.outcome = "refused";
    work->decision.refusal =
        arena_printf(work->arena, "%s %s\n  %s\n  to go ahead anyway: %s", work->subject, cause, advice,
                     override_command(work->question->review->ns, now_ms, work->arena));
}

static void keep_slot(struct work *work, struct slot slot)
{
    int64_t now_ms = clock_now_ms();
    int64_t start_ms = slot_is_open(slot, now_ms) ? now_ms : slot_next_start(slot, now_ms);
    int64_t wait_ms = start_ms - now_ms;
    const char *name =
        arena_printf(work->arena, "clock slot %lld/%lld", (long long)slot.index, (long long)slot.count);
    /* Rounding up to whole seconds could overshoot a very short slot in every cycle. */
    int64_t early_ms = slot.length_ms < 2 * SECOND_MS ? QUEUE_LONGEST_PAUSE_MS : 0;
    if (wait_ms > work->question->config->stagger.timeouts.max_wait_ms)
        refuse(work,
               arena_printf(work->arena, "may start only in its %s, which lasts %s", name,
                            duration_format(slot.length_ms).text),
               now_ms, start_ms);
    else if (wait_ms > QUEUE_LONGEST_PAUSE_MS)
        delay(work, arena_printf(work->arena, "for its %s", name), now_ms, whole_seconds(wait_ms - early_ms));
    else if (!work->only_asked)
        start_at(work, "started", start_ms);
}

/* Counts only: the others may be another team's. */
static const char *describe_queue(const struct work *work, const struct stagger_group *group,
                                  struct turn turn)
{
    const char *text = arena_printf(work->arena, "for its turn in stagger group %s: %lld ahead", group->name,
                                    (long long)turn.ahead);
    if (group->max_concurrent)
        text = arena_printf(work->arena, "%s, %lld running of at most %lld", text, (long long)turn.running,
                            (long long)group->max_concurrent);
    if (group->interval_ms)
        text = arena_printf(work->arena, "%s, one start every %s", text,
                            duration_format(group->interval_ms).text);
    return text;
}

static void follow_turn(struct work *work, const struct turn_claim *claim)
{
    struct turn turn = claim->turn;
    int64_t now_ms = claim->answered_ms;
    const char *queue = describe_queue(work, claim->group, turn);
    const char *too_long = arena_printf(work->arena, "would wait longer than the maximum of %s %s",
                                        duration_format(claim->group->timeouts.max_wait_ms).text, queue);
    if (turn.outcome == TURN_DELAYED) {
        delay(work, queue, now_ms, whole_seconds(turn.wait_ms));
    } else if (turn.outcome == TURN_REFUSED) {
        refuse(work, too_long, now_ms, now_ms + turn.wait_ms);
    } else if (turn.outcome == TURN_OVERFLOW) {
        warnings_add(&work->warnings, "%s is admitted out of turn, as it %s", work->subject, too_long);
        if (!work->only_asked)
            start_at(work, "overflow", now_ms);
    } else if (!work->only_asked) {
        start_at(work, turn.outcome == TURN_SHARED ? "shared" : "started", now_ms + turn.wait_ms);
    }
}

static void take_turn(struct work *work)
{
    const struct stagger_part *part = &work->decision.stagger;
    if (!work->only_asked && work->question->server_dry_run)
        work->only_asked = "Berth runs with --dry-run";
    struct turn_claim claim = {.group = &part->group,
                               .rollout = &part->rollout,
                               .only_asks = work->only_asked,
                               .deadline_ms = work->question->deadline_ms};
    claims_make(work->claims, &claim);
    if (!claim.failed) {
        follow_turn(work, &claim);
    } else {
        work->decision.stagger.outcome = "unclaimed";
        warnings_add(&work->warnings, "%s is admitted without a turn in stagger group %s: %s", work->subject,
                     part->group.name, claim.error.text);
    }
}

static void refuse_superseded(struct work *work, const struct write_name *by)
{
    const char *later = "its pod template was changed, or it was deleted, in the meantime";
    if (by->at_ms)
        later = arena_printf(work->arena, "%s asked for template %s at %s",
                             by->manager[0] ? by->manager : "a client", template_tag_format(by->tag).text,
                             timestamp_format(by->at_ms).text);
    struct decision *decision = &work->decision;
    start_at(work, "superseded", 0);
    decision->would_refuse = true;
    decision->retry_after_seconds = 0;
    work->warnings.lines.count = 0;
    decision->refusal = arena_printf(work->arena,
                                     "this change to %s was superseded while it waited: %s\n"
                                     "  to replace the later change with this one, send it again",
                                     work->subject, later);
}

/* False when the write is superseded, or the order cannot be kept. The second refuses nothing. */
static bool claim_order(struct work *work, const struct order_answer *answer)
{
    struct order_claim order = {work->question->review->ns, &work->decision.stagger.arrival,
                                .answer = answer};
    struct turn_claim claim = {.deadline_ms = work->question->deadline_ms, .order = &order};
    claims_make(work->claims, &claim);
    if (!claim.failed && order.standing.superseded)
        refuse_superseded(work, &order.standing.by);
    return !claim.failed && !order.standing.superseded;
}

static struct order_answer answer_of(const struct decision *decision)
{
    if (decision->retry_after_seconds)
        return (struct order_answer){ANSWER_DELAY, decision->retry_after_seconds * SECOND_MS};
    if (decision->refusal)
        return (struct order_answer){ANSWER_REFUSE, 0};
    return (struct order_answer){ANSWER_ADMIT, max64(0, decision->stagger.start_ms - clock_now_ms())};
}

static void decide(void *context)
{
    struct work *work = context;
    const struct review *review = work->question->review;
    work->subject = arena_printf(work->arena, "%s %s/%s", review->kind_name, review->ns, review->name);
    work->only_asked = why_only_asked(work);
    FOR_EACH (warning, work->decision.warnings)
        APPEND(work->arena, work->warnings.lines, *warning);
    const struct stagger_part *part = &work->decision.stagger;
    bool ordered = part->ordered && !work->question->server_dry_run;
    /* Asked first, so that a superseded write uses up no turn. */
    if (ordered && part->group.name)
        ordered = claim_order(work, NULL);
    if (part->slot.count)
        keep_slot(work, part->slot);
    else if (part->group.name && !work->decision.refusal)
        take_turn(work);
    if (ordered) {
        struct order_answer answer = answer_of(&work->decision);
        claim_order(work, &answer);
    }
    /* A client prints the warnings of every attempt, so they are kept for the last. */
    work->decision.warnings =
        work->decision.retry_after_seconds ? (text_list){0} : text_list_of(work->warnings.lines);
}

void turns_decide(struct claims *claims, const struct turn_question *question, struct decision *decision,
                  struct arena *arena)
{
    if (!decision->stagger.group.name && !decision->stagger.slot.count && !decision->stagger.ordered)
        return;
    struct work work = {.claims = claims,
                        .question = question,
                        .arena = arena,
                        .decision = *decision,
                        .warnings = {.arena = arena}};
    if (arena_attempt(arena, decide, &work))
        *decision = work.decision;
}

void turns_pause(int64_t start_ms)
{
    int64_t pause_ms = start_ms ? min64(start_ms - clock_now_ms(), QUEUE_LONGEST_PAUSE_MS) : 0;
    if (pause_ms > 0)
        nanosleep(&(struct timespec){.tv_nsec = pause_ms * 1000000}, NULL);
}
