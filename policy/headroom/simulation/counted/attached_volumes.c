/*
 * NodeVolumeLimits: a node takes only so many volumes of each CSI driver, and pods that share a volume count
 * it once.
 *
 * A volume that only one pod has at a time is part of that pod's demand, which is exact. One that several
 * share is part of no demand. At worst it takes a place on every node that its pods could use, and is never
 * freed. At best it takes none, and a filter sees only that the pod's own shared volumes fit beside those
 * that stay.
 *
 * Example: a limit of 3, and a node whose pods have volumes a and b. Any number of replicas that all mount b
 * and c fit there. A StatefulSet with one claim for each pod has room for one.
 */
#include <stdlib.h>

#include "policy/headroom/simulation/state.h"
#include "policy/scheduling/storage/volume_supply.h"

/* One pod set's use of a volume. */
struct mount {
    uint64_t handle;
    const struct pod_set *pod_set;
    bool of_ordinal; /* from a StatefulSet's template, so only one of the set's pods has it */
    bool shared;
};

struct driver_volumes {
    const char *driver;
    VECTOR(struct mount) mounts; /* by handle */
    VECTOR(struct mount) shared; /* those of pods that may start */
    int64_t *demand;             /* by pod set */
    int64_t plenty;              /* room that all the pods together cannot use up */
    size_t users;                /* the pod sets that may start pods with such volumes */
    bool in_tree;                /* some count only on a node that has migrated their plugin */
    bool required;               /* preventPodSchedulingIfMissing */
};

/* As getCSIDriverInfo: a claim without a volume counts under its class's provisioner. */
static struct disk disk_of(const struct pod_claim *claim, const char *ns)
{
    if (claim->volume)
        return claim->volume->disk;
    return (struct disk){claim->class ? claim->class->driver : NULL, claim_key(ns, claim->name)};
}

/*
 * For a pod that is yet to start. An Immediate claim is bound before the scheduler sees it, to an available
 * volume if one suits it, and that volume may be of any driver or of none.
 */
static struct disk expected_disk(struct simulation *sim, const struct pod_claim *claim, const char *ns)
{
    struct disk disk = disk_of(claim, ns);
    if (!claim_needs_volume(claim) || (claim->class && claim->class->waits_for_consumer))
        return disk;
    const char *provisioner = disk.driver;
    bool differ = false;
    FOR_EACH (volume, volume_supply_for(&sim->storage, claim)->volumes) {
        differ |= !text_equal((*volume)->disk.driver, provisioner);
        disk.driver = disk.driver ? disk.driver : (*volume)->disk.driver;
    }
    if (differ && assuming(&sim->assumptions, ASSUME_VOLUMES_SUFFICE))
        disk.driver = NULL;
    return disk;
}

static bool is_in_tree(const struct pod_claim *claim)
{
    return claim->volume ? claim->volume->in_tree : claim->class && claim->class->in_tree;
}

static const struct mount *first_mount(const struct driver_volumes *volumes, uint64_t handle)
{
    size_t low = 0, high = volumes->mounts.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (volumes->mounts.items[middle].handle < handle)
            low = middle + 1;
        else
            high = middle;
    }
    return low < volumes->mounts.count && volumes->mounts.items[low].handle == handle
               ? &volumes->mounts.items[low]
               : NULL;
}

/* ---- What a node has attached ---- */

struct attached {
    uint64_t handle;
    int64_t holders;   /* the pods that have it, other than those that leave */
    int64_t immovable; /* those of them that no controller of the simulation stops */
};
typedef VECTOR(struct attached) attached_vector;

static struct attached *find_attached(const attached_vector *all, uint64_t handle)
{
    FOR_EACH (known, *all)
        if (known->handle == handle)
            return known;
    return NULL;
}

/*
 * A victim's VolumeAttachment still counts while the scheduler tries preemption out, so preemption frees a
 * volume only where the driver attaches none.
 */
static bool is_preempted(struct simulation *sim, const struct pod_class *pod_class)
{
    return sim_preempts(sim, pod_class) && assuming(&sim->assumptions, ASSUME_WIDE_PREEMPTION);
}

struct node_count {
    struct simulation *sim;
    const struct driver_volumes *volumes;
    bool migrated;
    attached_vector attached;
};

static void count_disk(struct node_count *count, const struct pod *pod, struct disk disk, bool in_tree)
{
    struct simulation *sim = count->sim;
    if (!text_equal(disk.driver, count->volumes->driver) || (in_tree && !count->migrated))
        return;
    struct attached *attached = find_attached(&count->attached, disk.handle);
    if (!attached)
        (attached = PUSH(sim->arena, count->attached))->handle = disk.handle;
    if (sim_pod_leaves(sim, pod) || is_preempted(sim, pod->pod_class))
        return;
    attached->holders++;
    attached->immovable += !class_set_has(&sim->controlled, pod->pod_class);
}

static attached_vector attached_to(struct simulation *sim, const struct driver_volumes *volumes,
                                   const struct node_state *node)
{
    const struct csi_node *csi_node = cluster_find(sim->evidence->cluster, KIND_CSI_NODE, "", node->name);
    struct node_count count = {sim, volumes,
                               .migrated = csi_node && csi_node_migrated(csi_node, volumes->driver)};
    charge_work(sim->evaluation, 2 * (int64_t)node->pods.count);
    FOR_EACH (pod, node->pods) {
        const struct pod_spec *spec = (*pod)->pod_class->spec;
        claim_vector claims = claims_of_pod(&sim->storage, (*pod)->object.ns, spec, (*pod)->object.name);
        FOR_EACH (claim, claims)
            count_disk(&count, *pod, disk_of(claim, (*pod)->object.ns), is_in_tree(claim));
        FOR_EACH (disk, spec->inline_disks)
            count_disk(&count, *pod, *disk, true);
    }
    return count.attached;
}

/* VolumeAttachments that no pod of the node needs. They count until they are detached, which may never be. */
static int64_t left_attached(struct simulation *sim, const struct driver_volumes *volumes,
                             const struct node_state *node, const attached_vector *attached)
{
    int64_t left = 0;
    charge_work(sim->evaluation, 4 * (int64_t)node->attachments.count);
    FOR_EACH (attachment, node->attachments) {
        const char *name = (*attachment)->volume_name;
        const struct volume *volume = name ? evidence_find(sim->evidence, KIND_VOLUME, "", name) : NULL;
        left += volume && !volume->in_tree && text_equal(volume->disk.driver, volumes->driver) &&
                !find_attached(attached, volume->disk.handle);
    }
    return left;
}

struct node_room {
    int64_t worst, best;
    int64_t freed; /* by the pods that the controllers may stop */
    attached_vector attached;
};

static void count_attached(struct node_room *room, const struct driver_volumes *volumes,
                           int64_t *there_already)
{
    FOR_EACH (attached, room->attached) {
        if (attached->holders == 0)
            continue;
        const struct mount *mount = first_mount(volumes, attached->handle);
        room->worst--;
        room->best -= !(mount && mount->shared && attached->immovable == 0);
        if (!mount || mount->shared)
            continue;
        if (attached->immovable == 0) {
            room->freed++;
        } else if (attached->holders > attached->immovable) {
            room->worst--; /* the pod that stops is taken to free it, and does not */
        } else {
            ++*there_already;
            room->worst += volumes->users == 1 && !mount->of_ordinal;
        }
    }
}

static void count_shared(struct node_room *room, const struct driver_volumes *volumes,
                         const struct node_state *node)
{
    uint64_t counted = 0;
    FOR_EACH (mount, volumes->shared) {
        if (mount->handle == counted || !topology_allows(&mount->pod_set->topology, node->node))
            continue;
        counted = mount->handle;
        const struct attached *attached = find_attached(&room->attached, mount->handle);
        room->worst -= !attached || attached->holders == 0;
        room->best -= volumes->users == 1 && (!attached || attached->immovable == 0);
    }
}

static struct node_room room_on(struct simulation *sim, const struct driver_volumes *volumes,
                                const struct node_state *node)
{
    const struct csi_node *csi_node = cluster_find(sim->evidence->cluster, KIND_CSI_NODE, "", node->name);
    const struct node_driver *driver = csi_node_driver(csi_node, volumes->driver);
    charge_work(sim->evaluation, WORK_PER_FILTERING);
    if (!driver || driver->limit < 0 ||
        driver->limit - (int64_t)(node->volumes + node->attachments.count) >= volumes->plenty)
        return (struct node_room){UNLIMITED_ROOM, .best = UNLIMITED_ROOM};
    struct node_room room = {driver->limit, driver->limit, .attached = attached_to(sim, volumes, node)};
    int64_t there_already = 0;
    count_attached(&room, volumes, &there_already);
    count_shared(&room, volumes, node);
    charge_work(sim->evaluation, (int64_t)volumes->shared.count);
    room.worst -= left_attached(sim, volumes, node, &room.attached);
    /* A pod that brings no new volume passes even on a node that is over its limit. */
    if (there_already > 0)
        room.best = max64(0, room.best) + there_already;
    if (volumes->in_tree && !csi_node_migrated(csi_node, volumes->driver))
        room.best = UNLIMITED_ROOM;
    return room;
}

static int64_t room(struct simulation *sim, const struct counted_resource *resource,
                    const struct node_state *node)
{
    const struct driver_volumes *volumes = resource->data;
    struct arena_mark mark = arena_mark(sim->arena);
    struct node_room found = room_on(sim, volumes, node);
    arena_rewind(sim->arena, mark);
    return found.worst >= volumes->plenty ? UNLIMITED_ROOM : sim_worst_or_best(sim, found.worst, found.best);
}

static int64_t in_use(struct simulation *sim, const struct counted_resource *resource,
                      const struct node_state *node)
{
    return (int64_t)attached_to(sim, resource->data, node).count;
}

/* For a pod that has only shared volumes, and so no demand. */
static bool shared_volumes_fit(struct simulation *sim, const struct driver_volumes *volumes,
                               const struct pod_set *pod_set, const struct node_state *node)
{
    struct node_room found = room_on(sim, volumes, node);
    int64_t absent = 0, may_go = 0;
    FOR_EACH (mount, volumes->shared) {
        const struct attached *attached = find_attached(&found.attached, mount->handle);
        absent += mount->pod_set == pod_set && !attached;
        may_go += mount->pod_set == pod_set && (!attached || attached->immovable == 0);
    }
    return sim_worst_or_best(sim, found.worst >= 0 || may_go == 0,
                             absent == 0 || found.best + found.freed >= (volumes->users == 1 ? 0 : may_go));
}

static enum filter filter(struct simulation *sim, const struct counted_resource *resource,
                          const struct pod_set *pod_set, const struct node_state *node)
{
    const struct driver_volumes *volumes = resource->data;
    bool shares = false, has_own = volumes->demand[pod_set->index] > 0;
    FOR_EACH (mount, volumes->shared)
        shares = shares || mount->pod_set == pod_set;
    if (volumes->required && (shares || has_own) &&
        !csi_node_driver(cluster_find(sim->evidence->cluster, KIND_CSI_NODE, "", node->name),
                         volumes->driver) &&
        pod_set->controller->role <= ROLE_SAME_RELEASE && !assuming(&sim->assumptions, ASSUME_DRIVER_ARRIVES))
        return FILTER_CSI_DRIVER;
    if (!shares || has_own)
        return FILTERS_PASSED;
    struct arena_mark mark = arena_mark(sim->arena);
    bool fits = shared_volumes_fit(sim, volumes, pod_set, node);
    arena_rewind(sim->arena, mark);
    return fits ? FILTERS_PASSED : FILTER_NODE_VOLUME_LIMITS;
}

/* ---- What the pods need ---- */

static int64_t demand(struct simulation *sim, const struct counted_resource *resource,
                      const struct pod_set *pod_set)
{
    int64_t own = ((const struct driver_volumes *)resource->data)->demand[pod_set->index];
    bool judged = pod_set->controller->role == ROLE_JUDGED && pod_set->effective;
    return own > 0 && !judged && is_preempted(sim, &pod_set->pod_class) ? 0 : own;
}

/* Ordinals may differ, where the class has changed since some got their volumes. */
static void add_ordinal_mounts(struct simulation *sim, struct driver_volumes *volumes,
                               const struct pod_set *pod_set)
{
    const struct controller *controller = pod_set->controller;
    size_t each = controller->workload->claim_templates.count;
    int64_t most = 0, fewest = (int64_t)each, here = 0;
    for (size_t i = 0; i < controller->ordinal_claims.count; i++) {
        const struct pod_claim *claim = &controller->ordinal_claims.items[i];
        struct disk disk = expected_disk(sim, claim, pod_set->pod_class.ns);
        if (text_equal(disk.driver, volumes->driver)) {
            here++;
            volumes->in_tree |= is_in_tree(claim);
            APPEND(sim->arena, volumes->mounts, {disk.handle, pod_set, .of_ordinal = true});
        }
        if ((i + 1) % each == 0) {
            most = max64(most, here);
            fewest = min64(fewest, here);
            here = 0;
        }
    }
    volumes->demand[pod_set->index] += sim_worst_or_best(sim, most, fewest);
}

static void add_mounts(struct simulation *sim, struct driver_volumes *volumes, const struct pod_set *pod_set)
{
    FOR_EACH (claim, pod_set->claims) {
        struct disk disk = expected_disk(sim, claim, pod_set->pod_class.ns);
        if (!text_equal(disk.driver, volumes->driver))
            continue;
        volumes->in_tree |= is_in_tree(claim);
        if (claim->per_pod)
            volumes->demand[pod_set->index]++;
        else
            APPEND(sim->arena, volumes->mounts, {disk.handle, .pod_set = pod_set});
    }
    if (pod_set->effective && pod_set->controller->ordinal_claims.count > 0)
        add_ordinal_mounts(sim, volumes, pod_set);
}

static int by_handle(const void *a, const void *b)
{
    const struct mount *left = a, *right = b;
    if (left->handle != right->handle)
        return left->handle < right->handle ? -1 : 1;
    return (left->pod_set->index > right->pod_set->index) - (left->pod_set->index < right->pod_set->index);
}

static bool stops_before_it_starts(const struct controller *controller)
{
    return controller->in_steps || controller->settle == 0 || controller->max_total <= 1;
}

/* Whether two pods may have the volume at the same time. */
static bool is_shared(const struct mount *first, const struct mount *end)
{
    int64_t old_pods = 0, new_pods = 0;
    bool in_turn = true;
    for (const struct mount *mount = first; mount < end; mount++) {
        const struct pod_set *pod_set = mount->pod_set;
        if (mount->of_ordinal || (mount > first && mount[-1].pod_set == pod_set))
            continue;
        old_pods += pod_set->existing;
        new_pods += pod_set->existing == 0 ? pod_set_starts(pod_set) : 0;
        in_turn = in_turn && pod_set->controller == first->pod_set->controller &&
                  stops_before_it_starts(pod_set->controller);
    }
    return (in_turn ? max64(old_pods, new_pods) : old_pods + new_pods) > 1;
}

static void sort_mounts(struct simulation *sim, struct driver_volumes *volumes)
{
    if (volumes->mounts.count == 0)
        return;
    qsort(volumes->mounts.items, volumes->mounts.count, sizeof *volumes->mounts.items, by_handle);
    charge_work(sim->evaluation, 4 * (int64_t)volumes->mounts.count);
    struct mount *last = volumes->mounts.items + volumes->mounts.count;
    for (struct mount *first = volumes->mounts.items, *end = first; first < last; first = end) {
        while (end < last && end->handle == first->handle)
            end++;
        bool shared = is_shared(first, end);
        for (struct mount *mount = first; mount < end; mount++) {
            mount->shared = shared;
            if (mount->of_ordinal || (mount > first && mount[-1].pod_set == mount->pod_set))
                continue;
            if (!shared)
                volumes->demand[mount->pod_set->index]++;
            else if (pod_set_starts(mount->pod_set) > 0)
                APPEND(sim->arena, volumes->shared, *mount);
        }
    }
}

static void add_driver(struct simulation *sim, const char *driver)
{
    const struct csi_driver *object = evidence_find(sim->evidence, KIND_CSI_DRIVER, "", driver);
    bool required = object && object->required_on_node;
    if (!required && sim->evidence->cluster->counts[KIND_CSI_NODE] == 0)
        return;
    struct driver_volumes *volumes = NEW(sim->arena, struct driver_volumes);
    *volumes = (struct driver_volumes){driver, .demand = NEW_ARRAY(sim->arena, int64_t, sim->pod_sets.count),
                                       .required = required};
    FOR_EACH (pod_set, sim->pod_sets)
        add_mounts(sim, volumes, *pod_set);
    sort_mounts(sim, volumes);
    bool *shares = NEW_ARRAY(sim->arena, bool, sim->pod_sets.count);
    FOR_EACH (mount, volumes->shared)
        shares[mount->pod_set->index] = true;
    volumes->plenty = (int64_t)volumes->shared.count;
    FOR_EACH (item, sim->pod_sets) {
        /* A DaemonSet has no replica count, but at most an old pod and a new one on each node. */
        const struct workload *workload = (*item)->controller->workload;
        int64_t starts = workload && traits_of(workload)->per_node ? 2 : pod_set_starts(*item),
                each = volumes->demand[(*item)->index];
        volumes->plenty += starts * each;
        volumes->users += starts > 0 && (each > 0 || shares[(*item)->index]);
    }
    sim_add_counted_resource(sim, arena_printf(sim->arena, "attachable-volumes-csi-%s", driver),
                             (struct counted_resource){&ATTACHED_VOLUMES, volumes});
}

static void note_drivers(struct simulation *sim, text_vector *drivers, claim_vector claims)
{
    FOR_EACH (claim, claims) {
        const char *driver = expected_disk(sim, claim, NULL).driver;
        if (driver && !text_listed(text_list_of(*drivers), driver))
            APPEND(sim->arena, *drivers, driver);
    }
}

static void find(struct simulation *sim)
{
    if (!sim->has_storage)
        return;
    text_vector drivers = {0};
    FOR_EACH (pod_set, sim->placeable)
        if ((*pod_set)->controller->role <= ROLE_SAME_RELEASE) {
            note_drivers(sim, &drivers, (*pod_set)->claims);
            if (*pod_set == (*pod_set)->controller->pod_set)
                note_drivers(sim, &drivers, (*pod_set)->controller->ordinal_claims);
        }
    /* Counting a node frees its memory again, so the view must not fill its lists then. */
    if (drivers.count > 0)
        unclaimed_volumes(&sim->storage);
    FOR_EACH (driver, drivers)
        add_driver(sim, *driver);
}

const struct counted_type ATTACHED_VOLUMES = {CAUSE_VOLUME_LIMIT, find, demand, room, in_use, filter};
