#include "policy/model/kind.h"

#include <ctype.h>
#include <strings.h>

const struct kind_info KINDS[KIND_COUNT + 1] = {
    [KIND_NAMESPACE] = {"Namespace", "v1", "namespaces", .namespaced = false},
    [KIND_NODE] = {"Node", "v1", "nodes", .namespaced = false},
    [KIND_POD] = {"Pod", "v1", "pods", .namespaced = true, .short_name = "po"},
    [KIND_DEPLOYMENT] = {"Deployment", "apps/v1", "deployments", .namespaced = true, .workload = true,
                         .short_name = "deploy", .surges = true, .revision_kind = KIND_REPLICA_SET,
                         .revision_label = "pod-template-hash"},
    [KIND_STATEFUL_SET] = {"StatefulSet", "apps/v1", "statefulsets", .namespaced = true, .workload = true,
                           .short_name = "sts", .has_ordinals = true,
                           .revision_kind = KIND_CONTROLLER_REVISION,
                           .revision_label = "controller-revision-hash"},
    [KIND_DAEMON_SET] = {"DaemonSet", "apps/v1", "daemonsets", .namespaced = true, .added_later = true,
                         .workload = true, .per_node = true, .short_name = "ds",
                         .revision_kind = KIND_CONTROLLER_REVISION,
                         .revision_label = "controller-revision-hash"},
    [KIND_JOB] = {"Job", "batch/v1", "jobs", .namespaced = true, .workload = true, .runs_to_completion = true,
                  .name_labels = {"job-name", "batch.kubernetes.io/job-name"},
                  .uid_labels = {"controller-uid", "batch.kubernetes.io/controller-uid"}},
    [KIND_CRON_JOB] = {"CronJob", "batch/v1", "cronjobs", .namespaced = true},
    [KIND_REPLICA_SET] = {"ReplicaSet", "apps/v1", "replicasets", .namespaced = true},
    [KIND_CONTROLLER_REVISION] = {"ControllerRevision", "apps/v1", "controllerrevisions", .namespaced = true},
    [KIND_DISRUPTION_BUDGET] = {"PodDisruptionBudget", "policy/v1", "poddisruptionbudgets",
                                .namespaced = true, .unwatched = true, .added_later = true},
    [KIND_QUOTA] = {"ResourceQuota", "v1", "resourcequotas", .namespaced = true},
    [KIND_LIMIT_RANGE] = {"LimitRange", "v1", "limitranges", .namespaced = true},
    [KIND_PRIORITY_CLASS] = {"PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", .namespaced = false},
    [KIND_RUNTIME_CLASS] = {"RuntimeClass", "node.k8s.io/v1", "runtimeclasses", .namespaced = false},
    [KIND_CLAIM] = {"PersistentVolumeClaim", "v1", "persistentvolumeclaims", .namespaced = true},
    [KIND_VOLUME] = {"PersistentVolume", "v1", "persistentvolumes", .namespaced = false},
    [KIND_STORAGE_CLASS] = {"StorageClass", "storage.k8s.io/v1", "storageclasses", .namespaced = false},
    [KIND_CSI_DRIVER] = {"CSIDriver", "storage.k8s.io/v1", "csidrivers", .namespaced = false},
    [KIND_CSI_NODE] = {"CSINode", "storage.k8s.io/v1", "csinodes", .added_later = true},
    [KIND_STORAGE_CAPACITY] = {"CSIStorageCapacity", "storage.k8s.io/v1", "csistoragecapacities",
                               .namespaced = true, .added_later = true},
    [KIND_VOLUME_ATTACHMENT] = {"VolumeAttachment", "storage.k8s.io/v1", "volumeattachments",
                                .added_later = true},
    [KIND_NODE_POOL] = {"NodePool", "karpenter.sh/v1", "nodepools", .optional = true},
    [KIND_AUTOSCALER_STATUS] = {"ConfigMap", "v1", "configmaps", .namespaced = true,
                                .only_name = "cluster-autoscaler-status"},
    [KIND_DEVICE_CLASS] = {"DeviceClass", "resource.k8s.io/v1", "deviceclasses", .optional = true,
                           .added_later = true},
    [KIND_POD_AUTOSCALER] = {"HorizontalPodAutoscaler", "autoscaling/v2", "horizontalpodautoscalers",
                             .namespaced = true, .added_later = true},
    [KIND_SCALED_OBJECT] = {"ScaledObject", "keda.sh/v1alpha1", "scaledobjects", .namespaced = true,
                            .optional = true, .added_later = true},
    [KIND_ARGO_ROLLOUT] = {"Rollout", "argoproj.io/v1alpha1", "rollouts", .namespaced = true,
                           .optional = true, .added_later = true},
    [KIND_SERVICE_ACCOUNT] = {"ServiceAccount", "v1", "serviceaccounts", .namespaced = true,
                              .added_later = true},
};

static size_t group_length(const char *api_version)
{
    const char *slash = strchr(api_version, '/');
    return slash ? (size_t)(slash - api_version) : 0;
}

static bool same_group(const char *a, const char *b)
{
    return group_length(a) == group_length(b) && strncmp(a, b, group_length(a)) == 0;
}

enum kind kind_named(const char *api_version, const char *name)
{
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if (text_equal(KINDS[kind].name, name) &&
            (!api_version || same_group(KINDS[kind].api_version, api_version)))
            return kind;
    return KIND_OTHER;
}

static bool spells(const char *text, const char *name)
{
    size_t length = strcspn(text, "./");
    return name && strlen(name) == length && strncasecmp(text, name, length) == 0;
}

enum kind kind_spelled(const char *text)
{
    enum kind kind = 0;
    while (kind < KIND_COUNT && !spells(text, KINDS[kind].name) && !spells(text, KINDS[kind].plural) &&
           !spells(text, KINDS[kind].short_name))
        kind++;
    return kind;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Letter case aside, at most one character is added, lost, changed, or swapped with the next. */
static bool one_slip_apart(const char *a, const char *b)
{
    while (*a && same_letter(*a, *b))
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= 1;
    return !strcasecmp(a + 1, b) || !strcasecmp(a, b + 1) || !strcasecmp(a + 1, b + 1) ||
           (same_letter(a[0], b[1]) && same_letter(a[1], b[0]) && !strcasecmp(a + 2, b + 2));
}

enum kind kind_resembled(const char *api_version, const char *name)
{
    if (kind_named(api_version, name) != KIND_OTHER)
        return KIND_OTHER;
    /* A custom resource's group has a dot, and its kind may have any name. */
    bool dotted = api_version && memchr(api_version, '.', group_length(api_version));
    for (enum kind kind = 0; kind < KIND_COUNT; kind++)
        if ((!dotted || same_group(KINDS[kind].api_version, api_version)) &&
            (one_slip_apart(name, KINDS[kind].name) || !strcasecmp(name, KINDS[kind].plural)))
            return kind;
    return KIND_OTHER;
}
