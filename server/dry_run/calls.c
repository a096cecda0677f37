#include "server/dry_run/calls.h"

#include "server/base/clock.h"
#include "server/dry_run/pod.h"

/*
 * The body of any answer, a refusal too. The error's text is dropped, since it may repeat parts of the pod.
 * Nothing unwinds.
 */
static const struct json *call(const struct dry_run_calls *calls, const struct buffer *path,
                               const struct buffer *body, int *status)
{
    struct kube_request request = {.method = body ? "POST" : NULL,
                                   .path = buffer_text(path),
                                   .body = body ? buffer_text(body) : NULL,
                                   .timeout_ms = calls->deadline_ms - clock_monotonic_ms()};
    CLEANUP(kube_response_free) struct kube_response response = {0};
    struct error error;
    *status = 0;
    if (request.timeout_ms <= 0 || path->failed || (body && body->failed))
        return NULL;
    bool succeeded = kube_call(calls->kube, &request, &response, &error);
    *status = response.status;
    return succeeded || *status >= KUBE_BAD_REQUEST
               ? json_parse(calls->scratch, buffer_text(&response.body), response.body.length, &error)
               : NULL;
}

static const struct json *post_pod(const struct dry_run_calls *calls, const struct pod_question *question,
                                   const struct json *workload, int *status)
{
    CLEANUP(buffer_free) struct buffer path = {0};
    CLEANUP(buffer_free) struct buffer body = {0};
    kube_path(&path, &KINDS[KIND_POD], question->answer.workload.ns, NULL);
    kube_query(&path, "dryRun", "All");
    kube_query(&path, "fieldManager", FIELD_MANAGER);
    write_pod_of(&body, question, workload);
    return call(calls, &path, &body, status);
}

const struct json *call_dry_run(const struct dry_run_calls *calls, const struct pod_question *question,
                                const struct json *workload, struct refusal *refusal)
{
    int status;
    const struct json *answer = post_pod(calls, question, workload, &status);
    if (status < KUBE_BAD_REQUEST && text_equal(json_string(json_get(answer, "kind")), KINDS[KIND_POD].name))
        return answer;
    *refusal = refusal_read(status, json_string(json_get(answer, "message")), calls->scratch);
    return NULL;
}

const struct json *call_for_object(const struct dry_run_calls *calls, struct object object)
{
    const char *selector = arena_printf(calls->scratch, "metadata.name=%s", object.name);
    CLEANUP(buffer_free) struct buffer path = {0};
    kube_path(&path, &KINDS[object.kind], object.ns, NULL);
    kube_query(&path, "fieldSelector", selector);
    int status;
    return json_first(json_get(call(calls, &path, NULL, &status), "items"));
}
