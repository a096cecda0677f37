#include "server/dry_run/pod.h"

#include <inttypes.h>
#include <stdio.h>

/*
 * The next revision's hash and its ReplicaSet's UID are not known. The hash is as short as one can be, so
 * that it never makes a label too long.
 */
#define HASH "b"
#define OWNER_UID "00000000-0000-4000-8000-000000000000"
#define JOB_INDEX "batch.kubernetes.io/job-completion-index"

enum { NAME_SIZE = 300, MOST_ADDED = 5, LONGEST_NAME_PREFIX = 58 };

/* What the controller adds to its template. */
struct additions {
    char owner[NAME_SIZE], name[NAME_SIZE], hostname[NAME_SIZE], revision[NAME_SIZE], index[24];
    bool name_is_prefix;
    const char *subdomain, *uid;
    struct label labels[MOST_ADDED], annotations[MOST_ADDED]; /* up to the first without a key */
    const struct json *claim_templates;
};

static void add_for_deployment(struct additions *added, const char *name)
{
    snprintf(added->owner, NAME_SIZE, "%.240s-" HASH, name);
    snprintf(added->name, NAME_SIZE, "%.240s-" HASH "-", name);
    added->name_is_prefix = true;
    added->labels[0] = (struct label){KINDS[KIND_DEPLOYMENT].revision_label, HASH};
}

/* It is the first pod in all but its name: a dry run under a name that is taken gives no pod back. */
static void add_for_stateful_set(struct additions *added, const struct pod_question *question,
                                 const struct json *spec)
{
    const char *name = question->answer.workload.name;
    snprintf(added->owner, NAME_SIZE, "%s", name);
    snprintf(added->name, NAME_SIZE, "%s-%" PRId64, name, question->unused_ordinal);
    snprintf(added->hostname, NAME_SIZE, "%s-%" PRId64, name, question->first_ordinal);
    snprintf(added->index, sizeof added->index, "%" PRId64, question->first_ordinal);
    snprintf(added->revision, NAME_SIZE, "%s-" HASH, name);
    const char *service = json_string(json_get(spec, "serviceName"));
    added->subdomain = service ? service : "";
    added->labels[0] = (struct label){KINDS[KIND_STATEFUL_SET].revision_label, added->revision};
    added->labels[1] = (struct label){"statefulset.kubernetes.io/pod-name", added->hostname};
    added->labels[2] = (struct label){"apps.kubernetes.io/pod-index", added->index};
    added->claim_templates = json_get(spec, "volumeClaimTemplates");
}

static void add_for_job(struct additions *added, const char *name, const struct json *job)
{
    if (json_string(json_at(job, "metadata.name")))
        snprintf(added->owner, NAME_SIZE, "%s", name);
    else
        snprintf(added->owner, NAME_SIZE, "%.*s" HASH, LONGEST_NAME_PREFIX, name);
    snprintf(added->name, NAME_SIZE, "%.253s-", added->owner);
    added->name_is_prefix = true;
    struct label *label = added->labels;
    if (!json_is_true(json_at(job, "spec.manualSelector"))) {
        *label++ = (struct label){"job-name", added->owner};
        *label++ = (struct label){"batch.kubernetes.io/job-name", added->owner};
        *label++ = (struct label){"controller-uid", added->uid};
        *label++ = (struct label){"batch.kubernetes.io/controller-uid", added->uid};
    }
    if (text_equal(json_string(json_at(job, "spec.completionMode")), "Indexed")) {
        *label = added->annotations[0] = (struct label){JOB_INDEX, "0"};
        snprintf(added->hostname, NAME_SIZE, "%.253s-0", added->owner);
    }
}

static void write_pairs(struct writer *writer, const char *key, const struct json *metadata,
                        const struct label added[MOST_ADDED])
{
    label_set more = {added, 0};
    write_object(writer, key);
    for (; more.count < MOST_ADDED && added[more.count].key; more.count++)
        write_string(writer, added[more.count].key, added[more.count].value);
    JSON_FOR_EACH (pair, json_get(metadata, key))
        if (json_key(pair) && !label_value(more, json_key(pair)))
            write_json(writer, json_key(pair), pair);
    write_object_end(writer);
}

/* Without blockOwnerDeletion, which some clusters let only those set who may update the owner's finalizers.
 */
static void write_owner(struct writer *writer, enum kind kind, const struct additions *added)
{
    const struct kind_info *owner = &KINDS[kind == KIND_DEPLOYMENT ? KIND_REPLICA_SET : kind];
    write_array(writer, "ownerReferences");
    write_object(writer, NULL);
    write_string(writer, "apiVersion", owner->api_version);
    write_string(writer, "kind", owner->name);
    write_string(writer, "name", added->owner);
    write_string(writer, "uid", added->uid);
    write_bool(writer, "controller", true);
    write_object_end(writer);
    write_array_end(writer);
}

static bool is_claim_template(const struct additions *added, const char *name)
{
    JSON_FOR_EACH (claim, added->claim_templates)
        if (text_equal(json_string(json_at(claim, "metadata.name")), name))
            return true;
    return false;
}

/* A claim template takes the place of a volume of its name. */
static void write_volumes(struct writer *writer, const struct json *spec, const struct additions *added)
{
    write_array(writer, "volumes");
    JSON_FOR_EACH (claim, added->claim_templates) {
        const char *name = json_string(json_at(claim, "metadata.name"));
        char claim_name[2 * NAME_SIZE];
        snprintf(claim_name, sizeof claim_name, "%.253s-%s", name ? name : "", added->hostname);
        write_object(writer, NULL);
        write_string(writer, "name", name);
        write_object(writer, "persistentVolumeClaim");
        write_string(writer, "claimName", claim_name);
        write_object_end(writer);
        write_object_end(writer);
    }
    JSON_FOR_EACH (volume, json_get(spec, "volumes"))
        if (!is_claim_template(added, json_string(json_get(volume, "name"))))
            write_json(writer, NULL, volume);
    write_array_end(writer);
}

static bool is_left_out(const char *key, const struct pod_answer *answer, const struct additions *added)
{
    static const char *const ACCOUNT[] = {"serviceAccountName", "serviceAccount"};
    static const char *const PRIORITY[] = {"priorityClassName", "priority", "preemptionPolicy"};
    static const char *const RUNTIME[] = {"runtimeClassName", "overhead"};
    return !key || text_equal(key, "volumes") || (added->hostname[0] && text_equal(key, "hostname")) ||
           (added->subdomain && text_equal(key, "subdomain")) ||
           (answer->without_account && text_listed(TEXT_LIST(ACCOUNT), key)) ||
           (answer->without_priority_class && text_listed(TEXT_LIST(PRIORITY), key)) ||
           (answer->without_runtime_class && text_listed(TEXT_LIST(RUNTIME), key));
}

void write_pod_of(struct buffer *out, const struct pod_question *question, const struct json *workload)
{
    const struct object *object = &question->answer.workload;
    const char *uid = json_string(json_at(workload, "metadata.uid"));
    struct additions added = {.uid = uid && *uid && object->kind != KIND_DEPLOYMENT ? uid : OWNER_UID};
    if (object->kind == KIND_DEPLOYMENT)
        add_for_deployment(&added, object->name);
    else if (object->kind == KIND_STATEFUL_SET)
        add_for_stateful_set(&added, question, json_get(workload, "spec"));
    else
        add_for_job(&added, object->name, workload);

    const struct json *metadata = json_at(workload, "spec.template.metadata"),
                      *spec = json_at(workload, "spec.template.spec");
    /* In an update, a null removes its key. In a pod of its own it would read as zero or as empty text. */
    struct writer writer = {.out = out, .omits_nulls = question->exists};
    write_object(&writer, NULL);
    write_string(&writer, "apiVersion", "v1");
    write_string(&writer, "kind", "Pod");
    write_object(&writer, "metadata");
    write_string(&writer, added.name_is_prefix ? "generateName" : "name", added.name);
    write_pairs(&writer, "labels", metadata, added.labels);
    write_pairs(&writer, "annotations", metadata, added.annotations);
    write_owner(&writer, object->kind, &added);
    write_object_end(&writer);
    write_object(&writer, "spec");
    JSON_FOR_EACH (field, spec)
        if (!is_left_out(json_key(field), &question->answer, &added))
            write_json(&writer, json_key(field), field);
    write_optional_string(&writer, "hostname", added.hostname[0] ? added.hostname : NULL);
    write_optional_string(&writer, "subdomain", added.subdomain);
    write_volumes(&writer, spec, &added);
    write_object_end(&writer);
    write_object_end(&writer);
}
