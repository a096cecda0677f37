#include "server/cache/server_version.h"

#include <stdio.h>

#include "policy/base/timestamp.h"
#include "server/base/log.h"

#define TIMEOUT_MS (2 * SECOND_MS)
enum { MOST_BYTES = 16 << 10 };

/* The answer has no `kind`, so it would not pass for an object. */
static bool collect(void *context, const char *bytes, size_t length, struct error *error)
{
    struct buffer *body = context;
    if (body->length + length > MOST_BYTES)
        return error_set(error, "the answer is too long");
    buffer_printf(body, "%.*s", (int)length, bytes);
    return !body->failed || error_set(error, "out of memory");
}

struct kubernetes_version server_version(struct kube *kube, const struct cancel *cancel)
{
    CLEANUP(kube_response_free) struct kube_response response = {0};
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(buffer_free) struct buffer body = {0};
    struct error error;
    struct kube_request request = {
        .path = "/version", .timeout_ms = TIMEOUT_MS, .cancel = cancel, .receive = collect, .context = &body};
    const struct json *answer = kube_call(kube, &request, &response, &error)
                                    ? json_parse(&arena, buffer_text(&body), body.length, &error)
                                    : NULL;
    if (!answer)
        log_write(LOG_DEBUG, "cannot read the API server's version: %s", error.text);
    struct kubernetes_version version = version_parse(json_get_string(answer, "gitVersion"));
    /* During an upgrade a server may act as an earlier version. */
    const char *emulated = json_get_string(answer, "emulationMinor");
    char text[16];
    snprintf(text, sizeof text, "v1.%.5s", emulated ? emulated : "");
    int32_t minor = version_parse(text).minor;
    return minor > 0 && minor < version.minor ? (struct kubernetes_version){minor, 0} : version;
}
