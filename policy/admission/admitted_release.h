/*
 * A Helm release that was admitted as a whole, so that its objects are neither refused nor delayed one by
 * one. It consists of digests, since it is kept on a Lease.
 */
#pragma once

#include "policy/base/arena.h"
#include "policy/model/workload.h"

/* For one namespace. They fit a Lease's 256 KiB. */
enum { MOST_ADMITTED_RELEASES = 400, MOST_RELEASE_WORKLOADS = 4000 };

struct release_workload {
    uint64_t object, template;
};

struct admitted_release {
    uint64_t name, user;
    uint64_t operation; /* its stagger turn */
    int64_t until_ms;
    bool rollback;
    bool unlisted; /* its workloads are not known, so Helm's marks alone tell them */
    VECTOR(struct release_workload) workloads;
};
typedef VECTOR(struct admitted_release) admitted_releases;

/* A write by Helm, as it is compared with those. */
struct helm_write {
    const char *release_ns; /* NULL for a write that is not Helm's */
    uint64_t release;       /* 0 if the workload does not name one, as a hook does not */
    uint64_t user, object;
    uint64_t from, to; /* templates; the first is 0 in a creation */
    bool hook;
};

/* Helm names itself after its program: helm, helm3, helm-controller. */
bool manager_is_helm(const char *field_manager);
/* `name` is the one in the manifest, which may be a generateName. */
struct release_workload release_workload_of(const struct workload *workload, const char *name);
/* `current` is NULL in a creation. The result borrows from `desired`. */
struct helm_write helm_write_of(const struct workload *desired, const struct workload *current,
                                const char *name, const char *user);

/* The release whose operation makes this write, or NULL. */
const struct admitted_release *admitted_release_for(const admitted_releases *releases,
                                                    const struct helm_write *write, int64_t now_ms);
/* It ends the release's earlier operation. The expired are forgotten, and the oldest if there are too many.
 */
void admitted_releases_put(admitted_releases *releases, const struct admitted_release *release,
                           int64_t now_ms, struct arena *arena);
