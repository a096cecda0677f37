/* Leader election by a Lease, as client-go does it. Its own thread renews, so long passes cost no term. */
#pragma once

#include "server/config/config.h"
#include "server/kube/client.h"

#define LEADER_LEASE "berth-leader"

/* The client and the namespace must outlive it. */
struct election *election_start(struct kube *kube, const char *ns, struct election_timing timing,
                                struct error *error) MUST_USE;
/* Gives up the Lease if it holds it. Call it once nothing writes any more. Accepts NULL. */
void election_stop(struct election *election);

/* A term is an unbroken time as leader. Each has a new number; 0 means that this replica does not lead. */
uint64_t election_term(struct election *election);
/* How long that term is sure to last; 0 once it is over. */
int64_t election_time_left_ms(struct election *election, uint64_t term);
const char *election_identity(const struct election *election);
