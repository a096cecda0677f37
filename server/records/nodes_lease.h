/* The Lease in Berth's namespace on which the leader keeps its notes on expected nodes. */
#pragma once

#include "server/kube/lease.h"
#include "server/records/nodes_record.h"

#define NODES_LEASE "berth-nodes"

/* The record as text, or NULL if there is none yet. */
bool nodes_lease_read(struct lease_call *call, const char **text, struct error *error) MUST_USE;
