/*
 * A search over groups of nodes, such as zones, in place of single nodes. It applies when one rollout moves,
 * and all its old pods are alike.
 *
 * Claim: it reaches every ending that the real rollout can, so an ending that it cannot reach is impossible.
 * New pods are alike too, so a group has room exactly while it holds fewer of them than its nodes have slots,
 * wherever those pods landed. The slots depend on which old pods have stopped. The search keeps only how many
 * have, and lets a group be full at the fewest slots that they could have freed, and take pods up to the
 * most.
 *
 * Example: a zone has two nodes with 400m free, and old pods of 300m, two on one and one on the other. For
 * new pods of 600m it has 0 slots at first, 1 after any one stop, and 1 or 2 after two stops.
 */
#pragma once

#include "policy/headroom/simulation/search.h"

/* NULL where it does not apply. Call it before any move. */
struct zone_search *zone_search_new(struct simulation *sim, enum search_goal goal);
/* Tell it of each real move that is made (1) or undone (-1). */
void zone_search_follow(struct zone_search *search, const struct move *move, int64_t sign);
/* From the present state. True when the budget runs out. */
bool zone_search_may_reach(struct zone_search *search);
/* Equal for states that differ only in where new pods are within their groups. 0 if that could matter. */
uint64_t zone_search_state(const struct zone_search *search);
