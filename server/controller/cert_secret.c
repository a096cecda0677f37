#include "server/controller/cert_secret.h"

#include "server/base/base64.h"
#include "server/document/string_object.h"
#include "server/kube/access.h"

static const struct kind_info SECRET_KIND = {"Secret", "v1", "secrets", .namespaced = true};
static const char LAYOUT_KEY[] = "layout", LAYOUT[] = "berth.certs.v1";

static const struct {
    const char *key;
    size_t offset;
} FIELDS[] = {
    {"tls.crt", offsetof(struct cert_set, serving.certificate)},
    {"tls.key", offsetof(struct cert_set, serving.key)},
    {"ca.crt", offsetof(struct cert_set, ca.certificate)},
    {"ca.key", offsetof(struct cert_set, ca.key)},
    {"next-ca.crt", offsetof(struct cert_set, next.certificate)},
    {"next-ca.key", offsetof(struct cert_set, next.key)},
    {"previous-ca.crt", offsetof(struct cert_set, previous)},
};

static const struct {
    const char *action, *reason;
} STEPS[] = {
    [RENEW_EVERYTHING] = {"issue-certificates", "it has no usable authority"},
    [RENEW_SERVING] = {"renew-certificate", "the serving certificate is due, unusable or lacks a host"},
    [RENEW_STAGE] = {"stage-ca", "the authority is due"},
    [RENEW_PROMOTE] = {"promote-ca", "the next authority is trusted, or the current one is unusable"},
    [RENEW_RETIRE] = {"retire-ca", "every replica has had time to leave the previous authority"},
};

static char **field_of(struct cert_set *set, size_t index)
{
    return (char **)((char *)set + FIELDS[index].offset);
}

/* NULL for an empty value too. */
static const char *decoded(struct arena *arena, const struct json *value)
{
    const char *text = json_string(value) ? base64_decode(arena, json_string(value)) : NULL;
    return text && *text ? text : NULL;
}

bool cert_secret_read(struct pass *pass, struct cert_secret *secret, struct error *error)
{
    const struct json *object;
    if (!write_read_object(pass, &SECRET_KIND, pass->setup->certificates.secret, &object, error))
        return false;
    secret->version = json_string(json_at(object, "metadata.resourceVersion"));
    const struct json *data = json_get(object, "data");
    bool filled = false;
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const char *text = decoded(pass->arena, json_get(data, FIELDS[i].key));
        if (text && !(*field_of(&secret->set, i) = strdup(text)))
            return error_set(error, "out of memory");
        filled = filled || text;
    }
    const char *layout = decoded(pass->arena, json_get(data, LAYOUT_KEY));
    secret->foreign = layout ? !text_equal(layout, LAYOUT) : filled;
    return true;
}

static enum write_result send_body(struct pass *pass, struct write write, const struct buffer *body)
{
    write.kind = &SECRET_KIND;
    write.ns = pass->setup->own_namespace;
    write.name = pass->setup->certificates.secret;
    write.body = body;
    write.identity = write.action;
    write.confidential = true;
    return write_send(pass, &write);
}

/* An apply has the name in its path, so the permission to create can be limited to that name. */
enum write_result cert_secret_create(struct pass *pass)
{
    CLEANUP(buffer_free) struct buffer body = {0};
    struct writer writer = {.out = &body};
    write_object(&writer, NULL);
    write_string(&writer, "apiVersion", SECRET_KIND.api_version);
    write_string(&writer, "kind", SECRET_KIND.name);
    WRITE_STRINGS(&writer, "metadata", {"name", pass->setup->certificates.secret});
    write_object_end(&writer);
    return send_body(pass, (struct write){"create-secret", "it does not exist", .method = WRITE_APPLY},
                     &body);
}

enum write_result cert_secret_write(struct pass *pass, struct cert_secret *secret, enum renewal_step step)
{
    const char *layout = base64_encode(pass->arena, LAYOUT), *values[COUNT_OF(FIELDS)];
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++) {
        const char *text = *field_of(&secret->set, i);
        values[i] = text && *text ? base64_encode(pass->arena, text) : NULL;
    }
    CLEANUP(secret_free) struct buffer body = {0};
    struct writer writer = {.out = &body};
    write_object(&writer, NULL);
    WRITE_STRINGS(&writer, "metadata", {"resourceVersion", secret->version});
    write_object(&writer, "data");
    write_string(&writer, LAYOUT_KEY, layout);
    for (size_t i = 0; i < COUNT_OF(FIELDS); i++)
        write_string(&writer, FIELDS[i].key, values[i]);
    write_object_end(&writer);
    write_object_end(&writer);
    struct write write = {STEPS[step].action, STEPS[step].reason, .method = WRITE_MERGE_PATCH};
    return send_body(pass, write, &body);
}
