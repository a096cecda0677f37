/*
 * Keeps a change that waited from overwriting a later one to the same workload.
 *
 * A resend carries no mark, so it is told from a new request by who sends it, what it asks for and when it
 * comes: a client does not resend before the time that it was given.
 */
#pragma once

#include "policy/base/arena.h"
#include "policy/base/timestamp.h"

enum {
    ORDER_MOST_WRITES = 500,
    ORDER_MOST_EDITS = 4,
    ORDER_LONGEST_MANAGER = 64,
};
/* Stands for the template of a workload that does not exist. */
#define ORDER_NO_TEMPLATE UINT64_C(1)
/* How late a resend may be. */
#define ORDER_LATE_MS (30 * SECOND_MS)
/* The API server reviews a request again within this time, if the workload changed under it. */
#define ORDER_REPEAT_MS SECOND_MS

/* A write as a refusal names it. It holds no user's name, which can contain another namespace's. */
struct write_name {
    int64_t at_ms; /* 0 for none */
    uint32_t tag;  /* the audit log's `template` */
    char manager[ORDER_LONGEST_MANAGER + 1];
};

/* Digests of the first few fields that a write sets in the template, with their values; then zeroes. */
struct template_edits {
    uint64_t digests[ORDER_MOST_EDITS];
};

enum arrival_reach {
    REACHES_NONE,        /* it says nothing about which template should run */
    REACHES_OWN_MANAGER, /* it asks for the current template, which takes back its manager's other wishes */
    REACHES_ALL,         /* it changes the template */
};

/* One review of a write. Digests of templates leave out restartedAt, since a restart overwrites nothing. */
struct arrival {
    uint64_t workload, sender, manager;
    uint64_t from, to; /* templates */
    uint64_t version;  /* of the workload that it was applied to */
    struct template_edits edits;
    SLICE(uint64_t) fields; /* all of the new template's, as in `edits` */
    enum arrival_reach reach;
    struct write_name name;
};

enum write_state { WRITE_WAITS, WRITE_ADMITTED, WRITE_ADMITTED_LATE, WRITE_SUPERSEDED, WRITE_STATES };

/* A request that may be reviewed again, as it was at its last review. */
struct known_write {
    uint64_t workload, sender, manager, from, to, version;
    struct template_edits edits;
    enum write_state state;
    bool follows; /* an earlier write was about to be stored, so `from` may change with no later one */
    int64_t answered_ms, due_ms;
    struct write_name later; /* the last write that reached it, and the template that this asked for */
    uint64_t later_to;
};
typedef VECTOR(struct known_write) known_writes;

/* What the write is told unless it is superseded. */
struct order_answer {
    enum { ANSWER_ADMIT, ANSWER_DELAY, ANSWER_REFUSE } kind;
    int64_t wait_ms; /* the delay, or the pause before it is admitted */
};

struct standing {
    bool superseded;
    struct write_name by; /* empty when only the workload shows that there was a later write */
};

/* Forgets the requests that can no longer come again. */
void order_settle(known_writes *writes, int64_t now_ms);
struct standing order_standing(const known_writes *writes, const struct arrival *arrival);
/* Gives its standing, and records the answer. A write that is refused supersedes nothing. */
struct standing order_record(known_writes *writes, const struct arrival *arrival, struct order_answer answer,
                             int64_t now_ms, struct arena *arena);
