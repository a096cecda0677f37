/* A pod's containers, host ports and resources, with the defaults that the API server gives a pod. */
#include "server/codec/decode/decoder.h"

struct container_reader {
    struct decoder *decoder;
    const struct json *source;
    VECTOR(struct container) containers;
    VECTOR(struct host_port) host_ports;
    text_vector extended; /* the names so far */
    size_t parts;
    bool host_network;
};

static bool count_parts(struct container_reader *reader, size_t parts)
{
    reader->parts += parts;
    if (reader->parts > MOST_AMOUNTS)
        decoder_fail(reader->decoder, reader->source, "more than %d containers and resource amounts",
                     MOST_AMOUNTS);
    return !reader->decoder->failed;
}

static bool has_room_for(struct container_reader *reader, const char *resource)
{
    if (core_resource_named(resource) < CORE_RESOURCES ||
        text_listed(text_list_of(reader->extended), resource))
        return true;
    if (reader->extended.count == MOST_EXTENDED_RESOURCES) {
        reader->decoder->simplified = true;
        return false;
    }
    APPEND(reader->decoder->arena, reader->extended, resource);
    return true;
}

static resource_list read_amounts(struct container_reader *reader, const struct json *parent, const char *key)
{
    resource_list list = read_resources(reader->decoder, parent, key);
    if (!count_parts(reader, list.count))
        return (resource_list){0};
    struct amount *taken = list.count ? NEW_ARRAY(reader->decoder->arena, struct amount, list.count) : NULL;
    size_t count = 0;
    for (size_t i = 0; i < list.count; i++)
        if (has_room_for(reader, list.items[i].name))
            taken[count++] = list.items[i];
    return (resource_list){taken, count};
}

static void add_host_ports(struct container_reader *reader, const struct json *container)
{
    static const char *const PROTOCOLS[] = {"TCP", "UDP", "SCTP", NULL};
    struct decoder *decoder = reader->decoder;
    JSON_FOR_EACH (source, read_mappings(decoder, container, "ports")) {
        int64_t number = read_integer(decoder, source, "hostPort", 0, UINT16_MAX);
        if (number == 0 && reader->host_network)
            number = read_integer(decoder, source, "containerPort", 0, UINT16_MAX);
        if (number == 0)
            continue;
        struct host_port *port = PUSH(decoder->arena, reader->host_ports);
        port->port = (int32_t)number;
        port->protocol = PROTOCOLS[read_choice(decoder, source, "protocol", PROTOCOLS)];
        port->ip = field_is(source, "hostIP", "0.0.0.0") ? NULL : read_text(decoder, source, "hostIP");
    }
}

static void add_containers(struct container_reader *reader, const char *key, enum container_role role)
{
    enum { ALWAYS = 1 };
    static const char *const RESTART_POLICIES[] = {"", [ALWAYS] = "Always", "OnFailure", "Never", NULL};
    struct decoder *decoder = reader->decoder;
    JSON_FOR_EACH (source, read_mappings(decoder, reader->source, key)) {
        if (!count_parts(reader, 1))
            return;
        struct container *container = PUSH(decoder->arena, reader->containers);
        const char *name = read_text(decoder, source, "name");
        container->name = name ? name : "";
        bool restarts = read_choice(decoder, source, "restartPolicy", RESTART_POLICIES) == ALWAYS;
        container->role = role == CONTAINER_INIT && restarts ? CONTAINER_SIDECAR : role;
        const struct json *resources = read_mapping(decoder, source, "resources");
        resource_list requests = read_amounts(reader, resources, "requests");
        container->limits = keep_resources(decoder, read_amounts(reader, resources, "limits"));
        container->requests =
            keep_resources(decoder, resources_defaulted(decoder->arena, requests, container->limits));
        if (container->role != CONTAINER_INIT)
            add_host_ports(reader, source);
    }
}

/* Under pod-level limits, a missing request is the containers' total where they state one, or else the limit.
 */
static resource_list default_pod_requests(struct arena *arena, const struct pod_spec *spec,
                                          resource_list requests)
{
    if (spec->pod_limits.count == 0)
        return requests;
    static const enum core_resource SHARED[] = {RESOURCE_CPU, RESOURCE_MEMORY};
    for (size_t i = 0; i < COUNT_OF(SHARED); i++) {
        const char *name = CORE_RESOURCE_NAMES[SHARED[i]];
        FOR_EACH (container, spec->containers)
            if (resource_find(container->requests, name) && !resource_find(requests, name))
                requests = resources_with(arena, requests, name, containers_request(spec, name));
    }
    return resources_defaulted(arena, requests, spec->pod_limits);
}

static resource_list larger_of(struct arena *arena, resource_list a, resource_list b)
{
    resource_list named = resources_defaulted(arena, a, b);
    struct amount *larger = NEW_ARRAY(arena, struct amount, named.count);
    for (size_t i = 0; i < named.count; i++) {
        larger[i] = named.items[i];
        quantity other = resource_value(b, larger[i].name);
        larger[i].value = other > larger[i].value ? other : larger[i].value;
    }
    return (resource_list){larger, named.count};
}

/* During a resize the scheduler counts the larger of what was asked and what is held. */
static resource_list held_requests(struct container_reader *reader, resource_list asked,
                                   const struct json *status, bool infeasible)
{
    const struct json *resources = read_mapping(reader->decoder, status, "resources");
    if (!resources)
        return asked;
    resource_list running = read_amounts(reader, resources, "requests");
    resource_list held =
        larger_of(reader->decoder->arena, running, read_amounts(reader, status, "allocatedResources"));
    return infeasible ? held : larger_of(reader->decoder->arena, asked, held);
}

static const struct json *container_status(const struct json *pod_status, const struct container *container)
{
    const char *key = container->role == CONTAINER_APP ? "containerStatuses" : "initContainerStatuses";
    JSON_FOR_EACH (status, json_get(pod_status, key))
        if (field_is(status, "name", container->name))
            return status;
    return NULL;
}

static struct pod_spec spec_as_held(struct container_reader *reader, const struct pod_spec *spec,
                                    const struct json *status)
{
    struct arena *arena = reader->decoder->arena;
    bool infeasible = field_is(find_condition(status, "PodResizePending"), "reason", "Infeasible") ||
                      field_is(status, "resize", "Infeasible");
    struct container *containers = NEW_ARRAY(arena, struct container, spec->containers.count);
    for (size_t i = 0; i < spec->containers.count; i++) {
        containers[i] = spec->containers.items[i];
        if (containers[i].role != CONTAINER_INIT)
            containers[i].requests = held_requests(reader, containers[i].requests,
                                                   container_status(status, &containers[i]), infeasible);
    }
    struct pod_spec held = *spec;
    held.containers.items = containers;
    if (spec->pod_requests.count > 0)
        held.pod_requests = held_requests(reader, spec->pod_requests, status, infeasible);
    return held;
}

void read_containers(struct decoder *decoder, const struct json *source, const struct json *status,
                     struct pod_spec *spec)
{
    struct container_reader reader = {decoder, source,
                                      .host_network = read_flag(decoder, source, "hostNetwork")};
    add_containers(&reader, "initContainers", CONTAINER_INIT);
    size_t init_count = reader.containers.count;
    add_containers(&reader, "containers", CONTAINER_APP);
    if (reader.containers.count == init_count)
        decoder_fail(decoder, source, "containers is missing or empty");
    KEEP(decoder, spec->containers, reader.containers);
    KEEP(decoder, spec->host_ports, reader.host_ports);

    const struct json *resources = read_mapping(decoder, source, "resources");
    spec->overhead = keep_resources(decoder, read_amounts(&reader, source, "overhead"));
    spec->pod_limits = keep_resources(decoder, read_amounts(&reader, resources, "limits"));
    resource_list written = read_amounts(&reader, resources, "requests");
    spec->pod_requests = keep_resources(decoder, default_pod_requests(decoder->arena, spec, written));
    for (enum core_resource core = RESOURCE_CPU; !status && core <= RESOURCE_MEMORY; core++)
        if (resource_find(spec->pod_requests, CORE_RESOURCE_NAMES[core]) &&
            !resource_find(written, CORE_RESOURCE_NAMES[core]))
            spec->defaulted_pod_requests |= (uint8_t)(1 << core);
    struct pod_spec held = status ? spec_as_held(&reader, spec, status) : *spec;
    keep_usage(decoder, pod_spec_requests(decoder->arena, &held), &spec->request);
}
