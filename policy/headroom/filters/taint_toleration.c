/* TaintToleration: every NoSchedule and NoExecute taint needs a toleration. */
#include "policy/headroom/filters/filters.h"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

bool taint_tolerated(toleration_list tolerations, const struct taint *taint)
{
    FOR_EACH (toleration, tolerations)
        if ((toleration->effect == EFFECT_ANY || toleration->effect == taint->effect) &&
            (!*or_empty(toleration->key) || text_equal(toleration->key, taint->key)) &&
            (toleration->any_value || text_equal(or_empty(toleration->value), or_empty(taint->value))))
            return true;
    return false;
}

/* Managed clusters run the ExtendedResourceToleration plugin; others do not. */
static bool named_after_request(const struct pod_spec *spec, const struct taint *taint)
{
    FOR_EACH (extended, spec->request.extended)
        if (text_equal(extended->name, taint->key))
            return taint->effect == EFFECT_NO_SCHEDULE;
    return false;
}

const struct taint *untolerated_taint(const struct pod_spec *spec, taint_list taints, struct hopes *hopes)
{
    FOR_EACH (taint, taints) {
        if (taint->effect == EFFECT_PREFER_NO_SCHEDULE || taint_tolerated(spec->tolerations, taint))
            continue;
        if (hopes && taint->outdated && hoping(hopes, HOPE_TAINTS_LIFT))
            continue;
        if (!hopes || !named_after_request(spec, taint) || !hoping(hopes, HOPE_TAINTS_TOLERATED))
            return taint;
    }
    return NULL;
}
