#include "server/admission/stagger_part.h"

#include "policy/stagger/rollout.h"
#include "server/admission/arrival.h"
#include "server/admission/order_lease.h"

/* The change is decoded from the review, so its names outlast the read lock. */
static struct stagger_part slot_or_turn(const struct stagger_question *asked, const struct decision *decision,
                                        struct warnings *warnings)
{
    const struct question *question = asked->question;
    const struct review *review = question->review;
    const struct workload *desired = asked->subject->change.desired;
    bool passes = decision->rule != RULE_NONE && decision->rule != RULE_UNCONFIRMED;
    if (passes || decision->refusal || decision->mode < MODE_WARN)
        return (struct stagger_part){0};
    text_vector complaints = {0};
    struct stagger_member member = {review->ns, asked->ns_annotations, desired->metadata.annotations};
    struct stagger_part part = {.slot = stagger_slot_of(member.annotations, &complaints, warnings->arena)};
    if (!part.slot.count)
        part.group = stagger_group_of(&question->config->stagger, member, &complaints, warnings->arena);
    FOR_EACH (complaint, complaints)
        warnings_add(warnings, "%s", *complaint);
    if (!part.slot.count && !part.group.name)
        return (struct stagger_part){0};
    const char *doubt = question->evidence->unusable ? question->evidence->unusable : asked->missing_right;
    struct write_origin origin = {review->field_manager,
                                  json_string(json_at(review->object, "metadata.generateName")),
                                  asked->subject->generation};
    if (doubt)
        warnings_add(warnings, "admitted without waiting for its turn: %s", doubt);
    else if (part.slot.count || rollout_of(desired, origin, &part.rollout))
        return part;
    return (struct stagger_part){0};
}

static bool is_staggered(const struct stagger_question *asked, const struct workload *workload,
                         struct arena *arena)
{
    if (!workload)
        return false;
    const struct question *question = asked->question;
    struct stagger_member member = {question->review->ns, asked->ns_annotations,
                                    workload->metadata.annotations};
    return stagger_slot_of(member.annotations, NULL, arena).count ||
           stagger_group_of(&question->config->stagger, member, NULL, arena).name;
}

struct stagger_part stagger_part_of(const struct stagger_question *asked, const struct decision *decision,
                                    struct warnings *warnings)
{
    const struct review *review = asked->question->review;
    struct change change = asked->subject->change;
    struct arena *arena = warnings->arena;
    struct stagger_part part = slot_or_turn(asked, decision, warnings);
    /* A Job's template cannot be overwritten, and a generated name is new in each resend. */
    if (decision->mode != MODE_ENFORCE || decision->refusal || review->dry_run || review_is_scale(review) ||
        review->kind == KIND_JOB || (!change.current && json_at(review->object, "metadata.generateName")))
        return part;
    /* The workload may have left its group or slot while a change to it waits. */
    if (!is_staggered(asked, change.desired, arena) && !is_staggered(asked, change.current, arena) &&
        !order_lease_expects_resend(review->ns, asked->question->now_ms))
        return part;
    part.arrival = arrival_of(asked->question, change, decision->rule, arena);
    part.ordered = part.arrival.reach != REACHES_NONE || part.arrival.from != part.arrival.to;
    return part;
}
