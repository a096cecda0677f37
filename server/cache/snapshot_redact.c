#include "server/cache/snapshot_redact.h"

#include "policy/model/keys.h"
#include "server/codec/decode.h"

/* Many tools keep a copy of a manifest in an annotation, some compressed. So only known ones are kept. */
static const char *const KEPT_DOMAINS[] = {"berth",
                                           "kubernetes.io",
                                           "k8s.io",
                                           "helm.sh",
                                           "argocd.argoproj.io",
                                           "karpenter.sh",
                                           "cluster.x-k8s.io",
                                           "machine.openshift.io",
                                           "kube-ns-suspender"};
static const char *const COPYING_ANNOTATIONS[] = {"kubectl.kubernetes.io/last-applied-configuration",
                                                  "kubernetes.io/change-cause"};

/* Which part of its object a value is. */
enum field_role { PLAIN, ROOT, METADATA, ANNOTATIONS, ENVIRONMENT, VARIABLE, TERMINATION };

static bool in_domain(const char *key, const char *domain)
{
    size_t end = strcspn(key, "/"), length = strlen(domain);
    return key[end] && end >= length && strncmp(key + end - length, domain, length) == 0 &&
           (end == length || key[end - length - 1] == '.');
}

static bool keeps_annotation(const char *key)
{
    if (text_listed(TEXT_LIST(COPYING_ANNOTATIONS), key))
        return false;
    for (size_t i = 0; i < COUNT_OF(KEPT_DOMAINS); i++)
        if (in_domain(key, KEPT_DOMAINS[i]))
            return true;
    return text_equal(key, VPA_UPDATES_KEY) || text_equal(key, VPA_IN_PLACE_KEY);
}

static bool keeps(enum field_role role, const char *key)
{
    switch (role) {
    case ROOT:
        return !text_equal(key, "apiVersion") && !text_equal(key, "kind");
    case METADATA:
        return !text_equal(key, "managedFields");
    case ANNOTATIONS:
        return keeps_annotation(key);
    case TERMINATION: /* it can be the end of the container's log */
        return !text_equal(key, "message");
    default:
        return true;
    }
}

/* A pod template's annotations are PLAIN: they are part of what makes two templates the same. */
static enum field_role role_of(enum field_role parent, const char *key)
{
    if (parent == ROOT && text_equal(key, "metadata"))
        return METADATA;
    if (parent == METADATA && text_equal(key, "annotations"))
        return ANNOTATIONS;
    return text_equal(key, "env") ? ENVIRONMENT : text_equal(key, "terminated") ? TERMINATION : PLAIN;
}

static void write_redacted(struct writer *writer, const char *key, const struct json *value,
                           enum field_role role);

static void write_members(struct writer *writer, const struct json *object, enum field_role role)
{
    JSON_FOR_EACH (member, object) {
        const char *key = json_key(member), *text = json_string(member);
        if (role == VARIABLE && text && *text && text_equal(key, "value"))
            write_string(writer, key, env_value_digest(text).text);
        else if (keeps(role, key))
            write_redacted(writer, key, member, role_of(role, key));
    }
}

static void write_redacted(struct writer *writer, const char *key, const struct json *value,
                           enum field_role role)
{
    if (json_type(value) == JSON_OBJECT) {
        write_object(writer, key);
        write_members(writer, value, role);
        write_object_end(writer);
    } else if (json_type(value) == JSON_ARRAY) {
        write_array(writer, key);
        JSON_FOR_EACH (element, value)
            write_redacted(writer, NULL, element, role == ENVIRONMENT ? VARIABLE : PLAIN);
        write_array_end(writer);
    } else {
        write_json(writer, key, value);
    }
}

bool snapshot_includes(enum kind kind, const struct json *object)
{
    return kind != KIND_CONTROLLER_REVISION || revision_has_template(object);
}

void snapshot_redact(struct writer *writer, enum kind kind, const struct json *object)
{
    write_object(writer, NULL);
    write_string(writer, "apiVersion", KINDS[kind].api_version);
    write_string(writer, "kind", KINDS[kind].name);
    write_members(writer, object, ROOT);
    write_object_end(writer);
}
