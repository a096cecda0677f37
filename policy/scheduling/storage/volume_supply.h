/*
 * Where a claim without a volume can get one, as the scheduler's findMatchingVolumes and
 * checkVolumeProvisions see it: an available volume that suits it, or else a new one from its class's
 * provisioner.
 */
#pragma once

#include "policy/scheduling/storage/claims.h"

/* Numbers of volumes, each with the nodes that can use it. Indexed by label, since each node may have its
 * own. */
struct volumes_by_reach {
    text_vector keys;
    struct table by_value;
    struct reach *others;
};

struct volume_supply {
    struct claim_request request;
    const char *class_name;
    const struct storage_class *class; /* may be NULL */
    bool delayed;                      /* it is bound once the scheduler has chosen a node */
    bool provisions, checks_capacity;
    volume_vector volumes; /* the smallest first */
    struct volumes_by_reach existing, capacity;
    const char *unknown_value; /* in a volume or a capacity of its class, which may then suit after all */
    const struct object *unknown_in;
};

/* Claims that ask for the same get the same supply. */
const struct volume_supply *volume_supply_for(struct storage_view *view, const struct pod_claim *claim);

struct volumes_on_node {
    int64_t usable; /* AMOUNT_LIMIT when the provisioner sets no limit */
    int64_t local;  /* those of them that no other node can use */
};
struct volumes_on_node supply_on_node(const struct volume_supply *supply, const struct node *node,
                                      bool with_capacity);
