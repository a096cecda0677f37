/* The stored form of the leader's notes on expected nodes. */
#pragma once

#include "policy/readiness/nodes.h"
#include "server/records/record.h"

#define NODES_LEASE "berth-nodes"
extern const struct record_type NODES_RECORD;

/* Needs no arena, so it can be copied. */
struct nodes_record {
    size_t count;
    struct node_note notes[MOST_EXPECTED_NODES];
};

static inline node_notes nodes_record_notes(const struct nodes_record *record)
{
    return (node_notes){record->notes, record->count};
}

/* NULL text is an empty record, and so is the result of a failure. It never unwinds. */
bool nodes_record_read(const char *text, struct nodes_record *record, struct error *error) MUST_USE;

/* What the leader expects, for a command that has no configuration. It unwinds if the arena runs out. */
bool nodes_record_expected(const char *text, struct arena *arena, struct expected_nodes *expected,
                           struct error *error) MUST_USE;

/*
 * It leaves out a node that is ready and was announced so. A node that has just gone missing is recorded as
 * missing since `now_ms`.
 */
void nodes_record_write(struct buffer *out, const struct expected_nodes *expected,
                        expected_node_vector entries, int64_t now_ms);
