/* A cluster built by hand. Its objects may be edited at any time: each judgement indexes them afresh. */
#pragma once

#include "policy/admission/strictness.h"
#include "policy/headroom/headroom.h"
#include "policy/headroom/release/release.h"
#include "testing.h"

#define ZONE "topology.kubernetes.io/zone"
#define HOST "kubernetes.io/hostname"
#define DISK_DRIVER "disks.example"

struct fixture {
    struct arena arena;
    VECTOR(struct node *) nodes;
    VECTOR(struct pod *) pods;
    VECTOR(struct object *) objects;
    struct evidence evidence;
    struct headroom_rules rules;
    struct strictness strict;
};
extern struct fixture given;

void start_over(void);
int fixture_setup(void **state);
#define POLICY_TEST(function) cmocka_unit_test_setup(function, fixture_setup)
#define TEST(name) static void name(void **state __attribute__((unused)))

void *kept_copy(const void *bytes, size_t size, size_t room_after);
#define COPY(type, pointer) ((type *)kept_copy(pointer, sizeof(type), 0))
/* Gives a slice one more element, and leaves whoever shares the old ones alone. */
#define EXTEND(slice, ...)                                                                                   \
    do {                                                                                                     \
        __typeof__(*(slice).items) added = __VA_ARGS__;                                                      \
        char *longer = kept_copy((slice).items, (slice).count * sizeof added, sizeof added);                 \
        memcpy(longer + (slice).count++ * sizeof added, (const void *)&added, sizeof added);                 \
        (slice).items = (void *)longer;                                                                      \
    } while (0)
#define TEXT(...) arena_printf(&given.arena, __VA_ARGS__)

/* "cpu=100m,memory=1Gi", "app=api" and kubectl's selectors. NULL is empty, or an absent selector. */
resource_list amounts(const char *text);
label_set labels(const char *text);
struct selector selecting(const char *text);
node_terms nodes_with(const char *selector);
struct affinity_term term_on(const char *topology_key, const char *selector);
struct spread_constraint spread_on(const char *topology_key, const char *selector);
struct usage usage_in(resource_list list);

/* One container, named app. */
struct pod_spec *asking(const char *requests);
struct pod_spec *asking_with_limits(const char *requests, const char *limits);

/* Namespaced objects are in `shop`. */
void *add_object(enum kind kind, const char *name, size_t size);
#define ADD(type, kind, name) ((struct type *)add_object(kind, name, sizeof(struct type)))
struct node *add_node(const char *name, const char *allocatable);
struct node *add_zoned_node(const char *name, const char *allocatable, const char *zone);
struct quota *add_quota(const char *name, const char *hard);
struct priority_class *add_priority_class(const char *name, int32_t value);
void add_limit_range(const char *name, struct limit_item item);
/* Bound to an attached disk on the nodes that `reach` selects, or on any for NULL. */
struct claim *add_claim(const char *name, struct access_modes access, const char *reach);
/* For DISK_DRIVER, which serves those disks. */
struct csi_node *add_volume_limit(const char *node, int32_t limit);
/* Pending when `node` is NULL. */
struct pod *add_pod(const char *ns, const char *pod_labels, const char *node, struct pod_spec *spec);
struct pod *add_job_pod(const char *node, struct pod_spec *spec);

/* Not in the cluster. Its pods are labelled app=NAME, and it has maxSurge 1 and maxUnavailable 0. */
struct workload *manifest(enum kind kind, const char *name, int32_t replicas, struct pod_spec *spec);
/* In the cluster with a pod on each node of "n1 n1 n2", where "-" is Pending and "x" was never created. */
struct workload *add_running(enum kind kind, const char *name, struct pod_spec *spec, const char *nodes);
/* Gives a running workload a new template, and pods of it. */
void roll_out(struct workload *live, struct pod_spec *spec, const char *nodes);
/* A copy with a new template, or with the same for NULL. */
struct workload *revised(const struct workload *live, struct pod_spec *spec);
struct pod *pod_named(const char *name);

const struct evidence *indexed(void);
struct change change_to(const struct workload *desired);
struct finding judged(const struct workload *desired);

/* "fits", or the verdict and cause: "stalls quota". */
const char *outcome(struct finding finding);
#define assert_outcome(desired, expected) assert_string_equal(outcome(judged(desired)), expected)
const char *notes_of(struct finding finding);
const char *text_of(struct finding finding);
/* For tables: names the row that fails. */
void assert_row(size_t row, const char *actual, const char *expected);
