#include "policy/admission/admitted_release.h"

#include "policy/base/hash.h"
#include "policy/base/timestamp.h"
#include "policy/cluster/helm_release.h"
#include "policy/model/hook.h"

bool manager_is_helm(const char *field_manager)
{
    return field_manager && strcasestr(field_manager, "helm");
}

static uint64_t template_of(const struct workload *workload)
{
    return workload ? hash_mix(workload->pod.identity.body, workload->pod.identity.annotations) : 0;
}

struct release_workload release_workload_of(const struct workload *workload, const char *name)
{
    uint64_t object =
        hash_text(hash_text(hash_text(0, traits_of(workload)->name), workload->object.ns), name);
    return (struct release_workload){object, template_of(workload)};
}

struct helm_write helm_write_of(const struct workload *desired, const struct workload *current,
                                const char *name, const char *user)
{
    label_set annotations = desired->metadata.annotations;
    const char *release = label_value(annotations, RELEASE_NAME_KEY),
               *ns = label_value(annotations, RELEASE_NAMESPACE_KEY);
    return (struct helm_write){.release_ns = ns ? ns : desired->object.ns,
                               .release = release ? hash_text(0, release) : 0,
                               .user = hash_text(0, user),
                               .object = release_workload_of(desired, name).object,
                               .from = template_of(current),
                               .to = template_of(desired),
                               .hook = helm_hook_of(annotations).events != 0};
}

/* A later time was written by a wrong clock. */
static bool is_in_force(const struct admitted_release *release, int64_t now_ms)
{
    return now_ms < release->until_ms && release->until_ms <= now_ms + DAY_MS;
}

/* An operation writes a workload once. So when that runs the release's template, a write that changes it is a
 * later one. */
static bool makes_write(const struct admitted_release *release, const struct helm_write *write)
{
    if (release->user != write->user || (write->release && write->release != release->name))
        return false;
    if (release->unlisted)
        return write->release || write->hook;
    FOR_EACH (workload, release->workloads)
        if (workload->object == write->object &&
            (write->to == workload->template || write->from != workload->template))
            return true;
    return false;
}

const struct admitted_release *admitted_release_for(const admitted_releases *releases,
                                                    const struct helm_write *write, int64_t now_ms)
{
    FOR_EACH (release, *releases)
        if (is_in_force(release, now_ms) && makes_write(release, write))
            return release;
    return NULL;
}

void admitted_releases_put(admitted_releases *releases, const struct admitted_release *release,
                           int64_t now_ms, struct arena *arena)
{
    struct admitted_release newest = *release;
    if (newest.workloads.count > MOST_RELEASE_WORKLOADS / 2) {
        newest.unlisted = true;
        newest.workloads.count = 0;
    }
    admitted_releases kept = {0}; /* newest first */
    if (is_in_force(&newest, now_ms) && (newest.unlisted || newest.workloads.count))
        APPEND(arena, kept, newest);
    size_t workloads = newest.workloads.count;
    FOR_EACH (other, *releases) {
        if (other->name == newest.name || !is_in_force(other, now_ms))
            continue;
        workloads += other->workloads.count;
        if (kept.count < MOST_ADMITTED_RELEASES && workloads <= MOST_RELEASE_WORKLOADS)
            APPEND(arena, kept, *other);
    }
    *releases = kept;
}
