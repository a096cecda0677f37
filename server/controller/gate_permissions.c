/* Asks the API server whether Berth may release its gate, so that every replica's verdicts can say if not. */
#include "server/controller/reconciler.h"
#include "server/document/string_object.h"

#define ASK_TIMEOUT_MS (3 * SECOND_MS)
#define RECHECK_MISSING_MS (10 * SECOND_MS)

static const struct permission {
    const char *words, *verb, *group, *resource;
    bool own_namespace;
} PERMISSIONS[] = {
    {"patch pods", "patch", "", "pods", false},
    {"get leases", "get", "coordination.k8s.io", "leases", true},
    {"create leases", "create", "coordination.k8s.io", "leases", true},
    {"update leases", "update", "coordination.k8s.io", "leases", true},
};

static void write_question(struct buffer *out, const struct permission *permission, const char *own_namespace)
{
    struct writer writer = {.out = out};
    write_object(&writer, NULL);
    write_object(&writer, "spec");
    WRITE_STRINGS(&writer, "resourceAttributes", {"verb", permission->verb}, {"group", permission->group},
                  {"resource", permission->resource},
                  {"namespace", permission->own_namespace ? own_namespace : NULL});
    write_object_end(&writer);
    write_object_end(&writer);
}

static bool ask(struct pass *pass, const struct permission *permission, bool *allowed, struct error *error)
{
    CLEANUP(buffer_free) struct buffer body = {0};
    write_question(&body, permission, pass->setup->own_namespace);
    if (body.failed)
        return error_set(error, "out of memory");
    struct kube_request request = {.method = "POST",
                                   .path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews",
                                   .body = buffer_text(&body),
                                   .timeout_ms = ASK_TIMEOUT_MS,
                                   .cancel = pass->stopping};
    CLEANUP(kube_response_free) struct kube_response response = {0};
    if (!kube_call(pass->setup->kube, &request, &response, error))
        return false;
    const struct json *answer =
        json_parse(pass->arena, buffer_text(&response.body), response.body.length, error);
    *allowed = json_is_true(json_at(answer, "status.allowed"));
    return answer != NULL;
}

/* The question stores nothing, but it is a `create` in the API server's audit log, so a dry run skips it. */
static bool check(struct pass *pass, struct error *error)
{
    if (pass->setup->dry_run)
        return true;
    const char *missing = NULL;
    for (size_t i = 0; i < COUNT_OF(PERMISSIONS) && !missing; i++) {
        bool allowed = false;
        if (!ask(pass, &PERMISSIONS[i], &allowed, error))
            return error_prefix(error, "cannot ask for the right to %s", PERMISSIONS[i].words);
        missing = allowed ? NULL : PERMISSIONS[i].words;
    }
    cache_note_gate_right(pass->setup->cache, missing);
    if (missing)
        pass_again_in(pass, RECHECK_MISSING_MS);
    return true;
}

const struct reconciler GATE_PERMISSIONS_RECONCILER = {
    .name = "gate-rights", .every_replica = true, .act = check};
