/* The stored form of the leader's notes on expected nodes. */
#pragma once

#include "policy/readiness/nodes.h"
#include "server/document/writer.h"

/* The annotation that holds it, on its Lease and on a snapshot. */
#define NODES_RECORD_KEY "berth/expectedNodes"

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

void nodes_record_begin(struct writer *writer, const struct expected_nodes *expected);
/* Leaves out an expected node that is ready and was announced so. */
void nodes_record_add(struct writer *writer, const struct expected_node *expected_node,
                      enum expected_state announced);
void nodes_record_end(struct writer *writer);
