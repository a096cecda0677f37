/*
 * The state that a rollout plays in. Actors (controllers, and pods that wait) stop pods and start others on
 * sites (nodes), within resources, rules and quota. Pods that no actor moves are folded into the totals.
 */
#pragma once

#include "policy/headroom/filters/filters.h"
#include "policy/headroom/pod/effective.h"
#include "policy/headroom/scenario.h"
#include "policy/headroom/simulation/form_set.h"

/* Steps of the work budget, in proportion to the time that each takes on a cluster too large for the caches.
 */
enum {
    WORK_PER_COHORT = 8,
    WORK_PER_DRAFT = 150,
    WORK_PER_RESIDENT = 8,
    WORK_PER_SITE = 4,
    WORK_PER_CELL = 6,
    WORK_PER_FILTERING = 4,
    WORK_PER_GROUP = 4,
    WORK_PER_COUNTED_POD = 20,
    WORK_PER_POD_ON_NODE = 6,
};

/* The pods that a rule counts in one topology domain. */
struct cell {
    int64_t count;
    int64_t movable, own; /* of those at the start: any actor's, and those of the rule's own actor */
    int64_t sums[3];      /* scratch for the bounds */
    bool fading;          /* affinity: a pod here may still attract while it terminates */
};

enum scope { SCOPE_NODE, SCOPE_DOMAIN, SCOPE_CLUSTER };

/* A filter that depends on other pods: a host port, an exclusive claim, affinity either way, or spread. */
struct rule {
    enum obstacle obstacle;
    enum scope scope;
    const char *topology_key; /* NULL when every node has a domain */
    const struct spread_constraint *spread;
    struct cohort *cohort; /* the pods that must obey it */
    size_t index;
    bool counts_own;     /* it counts the cohort's new pods */
    bool counts_movable; /* it counts any pod that an actor starts or stops */
    bool waived;
    struct table cells;
    int64_t total;
    bool surveyed;               /* spread: `cells` has every domain, and the next two are kept */
    int64_t minimum, at_minimum; /* the lowest count, and how many domains have it */
};
typedef VECTOR(struct rule *) rule_vector;

/* Pods that are alike. */
struct cohort {
    struct pod_form form;
    struct actor *actor;
    const struct draft *draft; /* for pods that are made from a template */
    const char *rejection, *rejection_cause;
    struct pin pin;
    bool placeable;         /* some may still need a node */
    const char *provider;   /* who may add a node for them */
    size_t slot;            /* among the placeable cohorts */
    int64_t *need, *charge; /* by resource, and by ledger */
    rule_vector obeys, counted_by;
    uint64_t shape; /* equal for cohorts whose stopping has the same effect */
};

/* An existing pod that an actor may stop or place. */
struct resident {
    struct cohort *cohort;
    const struct pod *pod; /* NULL for one that is imagined */
    const struct node_state *node;
    struct site *site;
    bool waiting, gone;
    int64_t tier, tier_when_bound; /* a controller stops any pod of the lowest tier */
};

/* A Deployment's pods on one node. Of its lowest tier, the controller stops one where they are most. */
struct crowd {
    int32_t now, at_start;
};

struct site {
    const struct node_state *state; /* NULL for the node that may be added */
    int64_t *free;
    int64_t *movable;    /* the residents' part of what is taken */
    struct cell **cells; /* by rule; NULL outside every domain */
    uint8_t *obstacles;  /* by cohort slot: 0 until known, then the obstacle plus 1 */
    VECTOR(struct resident *) residents;
    struct crowd *crowds; /* by an actor's `crowd_slot`; NULL without residents */
    uint64_t hash;
    size_t place; /* in world.sites, during a search */
    int64_t victims;
    bool wanted; /* an actor whose progress counts may use it */
};

/* A StatefulSet does one thing at a time. */
enum step_type { STEP_START, STEP_AWAIT, STEP_STOP };
struct step {
    enum step_type type;
    struct cohort *cohort;
    struct resident *resident;
    const struct pin *pin;
    int64_t times;
};

enum role { ROLE_JUDGED, ROLE_COMPANION, ROLE_RIVAL, ROLE_PENDING };

struct actor {
    enum role role;
    const struct workload *workload; /* NULL for pending pods */
    struct cohort *cohort;           /* its new pods */
    int64_t target, bound, created;  /* new pods: wanted, on a node, and waiting for one */
    int64_t unready;                 /* of a rival's bound pods, which may stay so */
    int64_t olds, keep;              /* old pods now, and at the end */
    int64_t uncreated, waiting;      /* of the old pods: not created, and without a node */
    int64_t min_serving, max_total;  /* as maxUnavailable and maxSurge give them */
    int64_t settle;                  /* it starts no pod while it has more old ones than this */
    int64_t most_at_rest;            /* the most residents and started pods that it has when it cannot move */
    VECTOR(struct resident *) residents; /* by tier */
    size_t first_alive;
    bool stateful;
    VECTOR(struct step) steps;
    size_t step;
    int64_t step_done;
    bool last, idle, needs_replica_set;
    bool may_adopt_current; /* as in its lineage */
    bool involved;          /* it can touch a judged rollout */
    bool reorders;          /* some of its old pods had no node at the start */
    bool sensitive;         /* stopping its pods can keep another pod off a node */
    bool contested;         /* another actor needs the same scarce quota */
    bool has_room;          /* a bound has shown that it always finds a node */
    bool ranked;            /* all of its pods have a known node, so it can be told where they crowd */
    size_t crowd_slot;
    uint64_t waiting_hash;
};

/* One key of one ResourceQuota. */
struct ledger {
    const struct quota *quota;
    const char *key;
    int64_t hard, room;
};

enum detail {
    DETAIL_GLANCE, /* a sketch that knows of strangers only how many pods they have */
    DETAIL_SKETCH, /* most rivals are only counted, and sites are read on demand: for bound_always_finishes */
    DETAIL_ALONE,  /* the others start nothing and their old pods are gone */
    DETAIL_FULL,
    DETAIL_UNPRUNED, /* with every bystander and every node, to check the others against */
};

struct world {
    struct trial *trial;
    const struct evidence *evidence;
    const struct scenario *scenario;
    struct arena *arena;
    enum detail detail;
    struct hopes hopes;
    seat_vector absent;     /* expected nodes, where a new node is hoped for */
    int64_t preempts_below; /* pods of a lower priority take no room */
    text_vector resources;  /* the core ones first */
    VECTOR(struct actor *) actors;
    VECTOR(struct cohort *) cohorts, placeable;
    rule_vector rules;
    VECTOR(struct ledger) ledgers;
    struct form_set departing, claimed;
    VECTOR(const struct workload *) dropped; /* taken to be deleted */
    pod_vector **departing_by_node;          /* NULL without any, as is a node's own */
    int64_t strangers; /* pods to come that can touch a part only by the node that they take */
    int64_t work_at_start;
    bool rules_applied; /* sites have their cells */
    bool abandoned;     /* it was too large to build, and proves nothing */
    VECTOR(struct site *) sites;
    struct site **site_by_node;
    size_t nodes_read, ranked_actors;
    int64_t *least_need;
    int64_t moves_made; /* by actors other than pending pods */
    uint64_t hash;      /* of the sites */
};

/* The work, beyond the usual, of holding each of a pod's entries against so many things. Mostly 0. */
static inline int64_t work_for_breadth(const struct pod_spec *spec, size_t things)
{
    enum { PAIRS_PER_STEP = 16, USUAL_PAIRS = 512 };
    return max64(0, (int64_t)(spec->breadth * things) - USUAL_PAIRS) / PAIRS_PER_STEP;
}

/* world.c */
struct world *world_new(struct trial *trial, const struct scenario *scenario, enum detail detail);
struct actor *world_add_actor(struct world *world, enum role role, const struct workload *workload);
/* For pods that exist, and for pods that `workload` would make from a template. */
struct cohort *world_cohort_of(struct world *world, struct actor *actor, const struct pod_form *form);
struct cohort *world_new_cohort(struct world *world, struct actor *actor, const struct pod_template *written,
                                const struct lineage *lineage);
/* A NULL pod is imagined, and waits in the given cohort. */
struct resident *world_add_resident(struct world *world, struct cohort *cohort, const struct pod *pod);
static inline bool world_is_sketch(const struct world *world)
{
    return world->detail <= DETAIL_SKETCH;
}
/* Long loops ask this, and leave the world unfinished once the judgement's budget is spent. */
static inline bool world_gives_up(struct world *world)
{
    return world->abandoned = world->abandoned || trial_exhausted(world->trial);
}
/* Gives up a large world if building it, with these further steps, leaves none to search it. */
void world_weigh(struct world *world, int64_t steps);
/* Whether the pod is on its way out, and whether a judged pod could preempt it. */
bool world_pod_leaves(struct world *world, const struct pod *pod);
int64_t world_pods_leaving(struct world *world, const struct pod_group *group);
static inline bool world_preempts(const struct world *world, const struct pod_form *form)
{
    return form->spec->priority < world->preempts_below;
}
/* Whether a judged rollout can only gain from the others' absence. */
bool world_others_only_hinder(const struct world *world);

/* deployment.c, stateful_set.c, rivals.c and bystanders.c */
void plan_deployment(struct world *world, struct actor *actor, struct change change,
                     const struct lineage *lineage);
void plan_stateful_set(struct world *world, struct actor *actor, struct change change,
                       const struct lineage *lineage);
struct actor *world_add_change(struct world *world, enum role role, struct change change);
void world_add_rivals(struct world *world);
void world_retire_bystanders(struct world *world);

/* departures.c */
/* Call it for every active pod of the form. `node` is NULL for one that has none. */
void world_depart(struct world *world, const struct pod *pod, const struct node_state *node);
void world_remove_predecessor(struct world *world, struct change change, const struct lineage *lineage);
/* The pods of dropped workloads and of deleted owners. */
void world_add_departures(struct world *world);

/* ledgers.c */
void world_open_ledgers(struct world *world);
/* The first ledger without room for one more pod, or NULL. */
const struct ledger *world_short_ledger(const struct world *world, const struct cohort *cohort);

/* rules.c */
void world_make_rules(struct world *world);
struct cell *rule_cell_for_site(struct world *world, struct rule *rule, const struct node *node);
void rule_survey(struct world *world, struct rule *rule);
void rule_adjust(struct rule *rule, struct cell *cell, int64_t change);
bool rule_allows(const struct rule *rule, const struct site *site);
static inline bool rule_fades_at(const struct rule *rule, const struct site *site)
{
    return site->cells[rule->index] && site->cells[rule->index]->fading;
}
static inline bool rule_excludes(const struct rule *rule)
{
    return rule->obstacle != OBSTACLE_AFFINITY && rule->obstacle != OBSTACLE_SPREAD;
}

/* sites.c */
void world_seat_residents(struct world *world);
/* Gives the sites, and those made later, their cells in the rules of the actors that are not idle. */
void world_apply_rules(struct world *world);
struct site *world_site_of(struct world *world, const struct node_state *state);
/* The site at that place in world.sites, reading more nodes if need be. NULL past the last. */
struct site *world_site(struct world *world, size_t index);
/* The next node's index, past some that have no room for `need` while their residents stay. */
size_t world_skip_full_nodes(const struct world *world, const int64_t *need, size_t from);
/* Whether the node could take a pod of the cohort once its residents are gone. If so, it has a site now. */
bool world_reaches(struct world *world, const struct cohort *cohort, const struct node_state *state);
/* What a node has free, without making a site of it. */
void world_node_room(struct world *world, const struct node_state *state, int64_t *room);
enum obstacle world_node_obstacle(struct world *world, const struct cohort *cohort,
                                  const struct node_state *state);
/* By the filters that no move changes. `pin` may be NULL. */
bool site_eligible(struct world *world, struct site *site, const struct cohort *cohort,
                   const struct pin *pin);
/* With luck, where only a terminating pod attracts it. */
bool site_takes(struct world *world, struct site *site, const struct cohort *cohort, const struct pin *pin);
/* How many pods fit in `room` plus `more`, which may be NULL. */
int64_t slots_in(const struct world *world, const struct cohort *cohort, const int64_t *room,
                 const int64_t *more);

/* Pods that the actor may still put on a node. */
static inline int64_t actor_starts(const struct actor *actor)
{
    return actor->idle ? 0 : actor->target - actor->bound;
}
