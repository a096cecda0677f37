#include "server/kube/plugin.h"

#include <unistd.h>

#include "policy/base/timestamp.h"
#include "server/base/base64.h"
#include "server/base/process.h"
#include "server/document/writer.h"

enum { LARGEST_OUTPUT = 1 << 20, MEMORY_LIMIT = 32 << 20 };

struct launch {
    const struct access *access;
    const char *ca;
    bool interactive;
    struct arena arena;
    struct buffer information;
    text_vector environment;
};

static void write_information(struct launch *launch)
{
    const struct access *access = launch->access;
    struct writer writer = {.out = &launch->information};
    buffer_add(writer.out, "KUBERNETES_EXEC_INFO=");
    write_object(&writer, NULL);
    write_string(&writer, "apiVersion", access->plugin->api_version);
    write_string(&writer, "kind", "ExecCredential");
    write_object(&writer, "spec");
    write_bool(&writer, "interactive", launch->interactive);
    if (access->plugin->wants_cluster) {
        write_object(&writer, "cluster");
        write_string(&writer, "server", access->server);
        write_optional_string(&writer, "tls-server-name", access->tls_name);
        write_optional_string(&writer, "proxy-url", access->proxy);
        write_bool(&writer, "insecure-skip-tls-verify", access->insecure);
        if (*launch->ca)
            write_string(&writer, "certificate-authority-data", base64_encode(&launch->arena, launch->ca));
        write_json(&writer, "config", access->plugin->cluster_config);
        write_object_end(&writer);
    }
    write_object_end(&writer);
    write_object_end(&writer);
}

static void add_unless_set(struct launch *launch, const char *variable)
{
    size_t name_length = strcspn(variable, "=") + 1;
    FOR_EACH (earlier, launch->environment)
        if (strncmp(*earlier, variable, name_length) == 0)
            return;
    APPEND(&launch->arena, launch->environment, variable);
}

static void build_environment(void *context)
{
    struct launch *launch = context;
    write_information(launch);
    add_unless_set(launch, buffer_text(&launch->information));
    FOR_EACH (variable, launch->access->plugin->environment)
        add_unless_set(launch, *variable);
    for (char **variable = environ; *variable; variable++)
        add_unless_set(launch, *variable);
    APPEND(&launch->arena, launch->environment, NULL);
}

static bool execute(struct launch *launch, struct deadline deadline, struct buffer *output,
                    struct error *error)
{
    const struct plugin *plugin = launch->access->plugin;
    if (plugin->interaction == INTERACT_ALWAYS && !launch->interactive)
        return error_set(error, "it needs a terminal on standard input");
    if (!arena_attempt(&launch->arena, build_environment, launch) || launch->information.failed)
        return error_set(error, "out of memory");
    struct process process = {.name = "it",
                              .arguments = plugin->arguments.items,
                              .environment = launch->environment.items,
                              .isolated = true,
                              .without_input = !launch->interactive, /* a pipe may carry manifests */
                              .install_hint = plugin->install_hint,
                              .output_limit = LARGEST_OUTPUT,
                              .deadline = deadline};
    return process_run(&process, output, error);
}

static bool take_field(const struct json *status, const char *key, struct buffer *secret, struct error *error)
{
    return secret_read((struct secret_source){.text = json_get_string(status, key)}, secret, error);
}

static bool take_credential(const struct plugin *plugin, const struct json *answer,
                            struct credentials *credentials, int64_t *expires_ms, struct error *error)
{
    if (!text_equal(json_get_string(answer, "kind"), "ExecCredential") ||
        !text_equal(json_get_string(answer, "apiVersion"), plugin->api_version))
        return error_set(error, "it printed no ExecCredential of %s", plugin->api_version);
    const struct json *status = json_get(answer, "status");
    const char *expiry = json_get_string(status, "expirationTimestamp");
    *expires_ms = AMOUNT_LIMIT;
    if (expiry && !timestamp_parse(expiry, expires_ms))
        return error_set(error, "its expirationTimestamp, \"%s\", is not a time", expiry);
    if (!take_field(status, "token", &credentials->token, error) ||
        !take_field(status, "clientCertificateData", &credentials->certificate, error) ||
        !take_field(status, "clientKeyData", &credentials->key, error))
        return false;
    if (!credentials->certificate.length != !credentials->key.length)
        return error_set(error, "it gave only one of clientCertificateData and clientKeyData");
    return credentials->token.length || credentials->key.length ||
           error_set(error, "it gave neither a token nor a client certificate");
}

bool plugin_run(const struct access *access, struct deadline deadline, struct credentials *credentials,
                int64_t *expires_ms, struct error *error)
{
    const struct plugin *plugin = access->plugin;
    struct launch launch = {.access = access,
                            .ca = buffer_text(&credentials->ca),
                            .interactive = plugin->interaction != INTERACT_NEVER && isatty(STDIN_FILENO),
                            .arena = {.limit = MEMORY_LIMIT, .secret = true}};
    CLEANUP(secret_free) struct buffer output = {0};
    const struct json *answer = execute(&launch, deadline, &output, error)
                                    ? json_parse(&launch.arena, buffer_text(&output), output.length, error)
                                    : NULL;
    bool ok = answer && take_credential(plugin, answer, credentials, expires_ms, error);
    arena_free(&launch.arena);
    buffer_free(&launch.information);
    return ok || error_prefix(error, "exec plugin %s", plugin->arguments.items[0]);
}
