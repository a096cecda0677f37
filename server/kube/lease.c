#include "server/kube/lease.h"

#include "policy/base/timestamp.h"
#include "server/base/clock.h"
#include "server/document/string_object.h"
#include "server/kube/account.h"

const struct kind_info LEASE_KIND = {"Lease", "coordination.k8s.io/v1", "leases", .namespaced = true};

static label_set read_pairs(struct arena *arena, const struct json *mapping)
{
    VECTOR(struct label) pairs = {0};
    JSON_FOR_EACH (member, mapping)
        if (json_key(member) && json_string(member))
            APPEND(arena, pairs, {json_key(member), json_string(member)});
    return (label_set){pairs.items, pairs.count};
}

static int64_t read_count(const struct json *value)
{
    int64_t count;
    return json_integer(value, &count) ? max64(0, min64(count, INT32_MAX)) : 0;
}

static int64_t read_time(const struct json *value)
{
    int64_t time_ms;
    return json_string(value) && timestamp_parse(json_string(value), &time_ms) ? time_ms : 0;
}

struct lease_reader {
    struct arena *arena;
    const struct json *document;
    lease_vector *leases;
};

static void read_lease(const struct lease_reader *reader, const struct json *object)
{
    const struct json *metadata = json_get(object, "metadata");
    const struct json *spec = json_get(object, "spec");
    const char *holder = json_get_string(spec, "holderIdentity");
    struct lease lease = {.name = json_get_string(metadata, "name"),
                          .version = json_get_string(metadata, "resourceVersion"),
                          .labels = read_pairs(reader->arena, json_get(metadata, "labels")),
                          .annotations = read_pairs(reader->arena, json_get(metadata, "annotations")),
                          .holder = holder && *holder ? holder : NULL,
                          .duration_seconds = read_count(json_get(spec, "leaseDurationSeconds")),
                          .transitions = read_count(json_get(spec, "leaseTransitions")),
                          .acquired_ms = read_time(json_get(spec, "acquireTime")),
                          .renewed_ms = read_time(json_get(spec, "renewTime"))};
    if (lease.name && lease.version)
        APPEND(reader->arena, *reader->leases, lease);
}

/* Reads one Lease or a list of them: a list has no name, and a Lease has no items. */
static void read_leases(void *context)
{
    const struct lease_reader *reader = context;
    read_lease(reader, reader->document);
    JSON_FOR_EACH (item, json_get(reader->document, "items"))
        read_lease(reader, item);
}

static bool exchange(struct lease_call *call, const char *method, const struct buffer *path,
                     const struct buffer *body, lease_vector *leases, struct error *error)
{
    call->status = 0;
    if (path->failed || (body && body->failed))
        return error_set(error, "out of memory");
    struct kube_request request = {.method = method,
                                   .path = buffer_text(path),
                                   .body = body ? buffer_text(body) : NULL,
                                   .timeout_ms = max64(call->timeout_ms, 1),
                                   .cancel = call->cancel};
    struct lease_reader reader = {
        call->arena, kube_call_json(call->kube, &request, call->arena, &call->status, error), leases};
    return reader.document &&
           (arena_attempt(call->arena, read_leases, &reader) || error_set(error, "out of memory"));
}

static bool exchange_one(struct lease_call *call, const char *method, const char *name,
                         const struct buffer *body, struct lease *lease, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    kube_path(&path, &LEASE_KIND, call->ns, name);
    lease_vector leases = {0};
    if (!exchange(call, method, &path, body, &leases, error))
        return false;
    if (leases.count != 1)
        return error_set(error, "the API server's answer is not a Lease");
    *lease = leases.items[0];
    return true;
}

bool lease_get(struct lease_call *call, const char *name, struct lease *lease, struct error *error)
{
    *lease = (struct lease){.name = name};
    return exchange_one(call, NULL, name, NULL, lease, error) || call->status == KUBE_NOT_FOUND;
}

bool lease_list(struct lease_call *call, const char *selector, lease_vector *leases, struct error *error)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    kube_path(&path, &LEASE_KIND, call->ns, NULL);
    kube_query(&path, "labelSelector", selector);
    *leases = (lease_vector){0};
    return exchange(call, NULL, &path, NULL, leases, error);
}

static void write_pairs(struct writer *writer, const char *key, label_set pairs)
{
    write_object(writer, key);
    FOR_EACH (pair, pairs)
        write_string(writer, pair->key, pair->value);
    write_object_end(writer);
}

static void write_owner(struct writer *writer, const struct account *owner)
{
    write_array(writer, "ownerReferences");
    WRITE_STRINGS(writer, NULL, {"apiVersion", "v1"}, {"kind", "ServiceAccount"}, {"name", owner->name},
                  {"uid", owner->uid});
    write_array_end(writer);
}

static void write_lease(struct buffer *out, const struct lease *lease, const struct account *owner)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_string(&writer, "apiVersion", LEASE_KIND.api_version);
    write_string(&writer, "kind", LEASE_KIND.name);
    write_object(&writer, "metadata");
    write_string(&writer, "name", lease->name);
    write_optional_string(&writer, "resourceVersion", lease->version);
    write_pairs(&writer, "labels", lease->labels);
    write_pairs(&writer, "annotations", lease->annotations);
    if (owner)
        write_owner(&writer, owner);
    write_object_end(&writer);
    write_object(&writer, "spec");
    write_optional_string(&writer, "holderIdentity", lease->holder);
    if (lease->duration_seconds)
        write_integer(&writer, "leaseDurationSeconds", lease->duration_seconds);
    if (lease->transitions)
        write_integer(&writer, "leaseTransitions", min64(lease->transitions, INT32_MAX));
    if (lease->acquired_ms)
        write_string(&writer, "acquireTime", timestamp_format_precise(lease->acquired_ms).text);
    if (lease->renewed_ms)
        write_string(&writer, "renewTime", timestamp_format_precise(lease->renewed_ms).text);
    write_object_end(&writer);
    write_object_end(&writer);
}

bool lease_put(struct lease_call *call, struct lease *lease, struct error *error)
{
    /* A Lease may be missing because its owner was deleted and made anew, with another uid. */
    struct account account;
    int64_t timeout_ms = call->timeout_ms, began_ms = clock_monotonic_ms();
    call->status = 0;
    if (!account_find(call, !lease->version, &account, error))
        return false;
    CLEANUP(buffer_free) struct buffer body = {0};
    write_lease(&body, lease, text_equal(account.ns, call->ns) ? &account : NULL);
    call->timeout_ms -= clock_monotonic_ms() - began_ms;
    bool stored = lease->version ? exchange_one(call, "PUT", lease->name, &body, lease, error)
                                 : exchange_one(call, "POST", NULL, &body, lease, error);
    call->timeout_ms = timeout_ms;
    return stored;
}
