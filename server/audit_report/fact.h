/* What is kept of one line of a log. It has a fixed size, so that facts can be sorted on a spill file. */
#pragma once

#include "policy/base/basics.h"

enum fact_type { FACT_REVIEW, FACT_API_EVENT, FACT_OUTCOME, FACT_BACKGROUND_WRITE, FACT_DROPPED_LINES };

enum change_sort { CHANGE_OTHER, CHANGE_ROLLOUT, CHANGE_SCALE };
/* `failed-open`: the API server got no answer from Berth, and let the write through. */
enum answer {
    ANSWER_ADMITTED,
    ANSWER_WARNED,
    ANSWER_DELAYED,
    ANSWER_REFUSED,
    ANSWER_FAILED_OPEN,
    ANSWER_COUNT
};
enum judged { JUDGED_FITS, JUDGED_AT_RISK, JUDGED_STALLS, JUDGED_UNKNOWN, JUDGED_SKIPPED, JUDGED_COUNT };
enum ending { ENDING_COMPLETED, ENDING_STALLED, ENDING_FAILED, ENDING_SUPERSEDED, ENDING_NONE, ENDING_COUNT };

/* Given to a refusal that is about waiting too long, which is no prediction about room. */
#define STAGGER_CAUSE "stagger"

extern const text_list ANSWER_NAMES, JUDGED_NAMES, ENDING_NAMES;

struct fact {
    uint64_t group; /* with `rank`, its place in the current sort */
    int64_t rank;
    uint64_t identity;    /* copies of one line share it, and so do a review and its event */
    uint64_t write_key;   /* reviews that may be of one write share it */
    uint64_t rollout_key; /* a workload and its template; decisions share it with their outcomes */
    int64_t time_ms, generation, last_generation;
    int64_t amount;    /* a delay's or a rollout's milliseconds, or dropped lines; -1 if not known */
    int64_t waited_ms; /* for its turn */
    const char *ns, *user, *mode, *rule, *cause; /* interned; a background write's action is its `rule` */
    uint64_t details_at;
    uint32_t details_length, reviews;
    uint8_t type, change, answer, verdict, ending;
    bool dry_run : 1, would_refuse : 1, delayed : 1;
    bool has_event : 1; /* the API server's log tells how its request ended */
    bool failed : 1;    /* the write was not carried out, for a reason other than Berth's answer */
    bool rescaled : 1, final : 1;
    bool wanted : 1; /* by --uid */
};

/* The text of a line that only a listing needs. What does not apply is NULL. */
struct details {
    const char *uid, *kind, *name, *operation, *subresource, *override_reason, *stagger_group;
    text_list reasons, fixes;
};

static inline bool fact_admits(const struct fact *fact)
{
    return fact->answer != ANSWER_DELAYED && fact->answer != ANSWER_REFUSED;
}

static inline bool fact_can_have_outcome(const struct fact *fact)
{
    return fact->change != CHANGE_OTHER && !fact->dry_run && fact_admits(fact) && !fact->failed;
}
