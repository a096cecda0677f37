/* The features that nodes declare, and those that a pod needs (component-helpers/nodedeclaredfeatures). */
#include "server/codec/decode/decoder.h"

uint8_t read_declared_features(struct decoder *decoder, const struct json *node_status)
{
    static const struct {
        const char *name;
        uint8_t feature;
    } FEATURES[] = {
        {"RestartAllContainersOnContainerExits", FEATURE_RESTART_ALL_CONTAINERS},
        {"UserNamespacesHostNetworkSupport", FEATURE_HOST_NETWORK_IN_USER_NAMESPACE},
        {"VolumeBindMountOptions", FEATURE_BIND_MOUNT_OPTIONS},
    };
    uint8_t features = 0;
    JSON_FOR_EACH (name, json_get(node_status, "declaredFeatures"))
        for (size_t i = 0; i < COUNT_OF(FEATURES); i++)
            if (text_equal(scalar_text(decoder, name), FEATURES[i].name))
                features |= FEATURES[i].feature;
    return features;
}

static uint8_t needed_by_containers(struct decoder *decoder, const struct json *containers)
{
    static const char *const ACTIONS[] = {"Restart", "RestartAllContainers", NULL};
    uint8_t features = 0;
    JSON_FOR_EACH (container, containers) {
        JSON_FOR_EACH (rule, read_mappings(decoder, container, "restartPolicyRules"))
            if (read_choice(decoder, rule, "action", ACTIONS) != 0)
                features |= FEATURE_RESTART_ALL_CONTAINERS;
        JSON_FOR_EACH (mount, json_get(container, "volumeMounts"))
            if (json_first(json_get(mount, "bindMountOptions")))
                features |= FEATURE_BIND_MOUNT_OPTIONS;
    }
    return features;
}

uint8_t read_needed_features(struct decoder *decoder, const struct json *pod)
{
    uint8_t features = needed_by_containers(decoder, json_get(pod, "initContainers")) |
                       needed_by_containers(decoder, json_get(pod, "containers"));
    if (json_get(pod, "hostUsers") && !read_flag(decoder, pod, "hostUsers") &&
        read_flag(decoder, pod, "hostNetwork"))
        features |= FEATURE_HOST_NETWORK_IN_USER_NAMESPACE;
    return features;
}
