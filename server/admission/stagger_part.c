#include "server/admission/stagger_part.h"

#include "policy/stagger/rollout.h"
#include "server/admission/decision.h"

/* The change is decoded from the review, so its names outlast the read lock. */
struct stagger_part stagger_part_of(const struct stagger_question *asked, const struct decision *decision,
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
