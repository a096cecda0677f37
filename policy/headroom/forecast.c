#include "policy/headroom/forecast.h"

enum {
    SHARE_OF_BUDGET = 8,
    USUALLY_TRUE = ASSUME_JOBS_END | ASSUME_TAINTS_TOLERATED | ASSUME_PENDING_STAY | ASSUME_QUOTA_SETTLES |
                   ASSUME_WIDE_PREEMPTION | ASSUME_FILLED_LATE | ASSUME_UNWANTED_GO | ASSUME_TAINTS_LIFT,
    /* The evidence says nothing either way, so there is no forecast where one of these decides. */
    ANYONES_GUESS = ASSUME_LOW_DEFAULTS | ASSUME_RELEASE_DROPS | ASSUME_NEW_NODE,
};

struct likely_ending forecast_of(struct evaluation *evaluation, const struct scenario *scenario)
{
    struct scenario likely = *scenario;
    likely.assumptions = USUALLY_TRUE;
    evaluation_allow(evaluation, SHARE_OF_BUDGET);
    struct likely_ending ending = simulation_forecast(evaluation, &likely);
    if (ending.forecast != FORECAST_STALLS || !((ending.consulted | evaluation->consulted) & ANYONES_GUESS))
        return ending;
    likely.assumptions |= ANYONES_GUESS;
    evaluation_allow(evaluation, SHARE_OF_BUDGET);
    return simulation_forecast(evaluation, &likely).forecast == FORECAST_STALLS ? ending
                                                                                : (struct likely_ending){0};
}
