#include "server/kube/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "server/base/base64.h"
#include "server/base/clock.h"
#include "server/document/writer.h"

enum { LARGEST_OUTPUT = 1 << 20, MEMORY_LIMIT = 32 << 20, EXIT_POLL_MS = 5 };

struct launch {
    const struct access *access;
    const char *authority;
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
        if (*launch->authority)
            write_string(&writer, "certificate-authority-data",
                         base64_encode(&launch->arena, launch->authority));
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

/* Returns an errno value. Standard input may carry manifests, so only a terminal is passed on. */
static int spawn(const struct launch *launch, int output, pid_t *child)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int failure = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!failure && !launch->interactive)
        failure = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    char *const *arguments = (char *const *)launch->access->plugin->arguments.items;
    if (!failure)
        failure = posix_spawnp(child, arguments[0], &actions, &attributes, arguments,
                               (char *const *)launch->environment.items);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

static bool may_wait(struct patience patience, int64_t pause_ms, struct error *error)
{
    return (!cancel_wait(patience.cancel, pause_ms) && clock_monotonic_ms() < patience.deadline_ms) ||
           error_set(error, "it did not finish in time");
}

static bool read_output(int descriptor, struct patience patience, struct buffer *output, struct error *error)
{
    struct pollfd waits[] = {{.fd = descriptor, .events = POLLIN},
                             {.fd = patience.cancel ? patience.cancel->descriptor : -1, .events = POLLIN}};
    while (may_wait(patience, 0, error)) {
        int64_t left_ms = max64(0, min64(patience.deadline_ms - clock_monotonic_ms(), MINUTE_MS));
        if (poll(waits, COUNT_OF(waits), (int)left_ms) <= 0 || !waits[0].revents)
            continue;
        char chunk[8192];
        ssize_t length = read(descriptor, chunk, sizeof chunk);
        if (length <= 0)
            return length == 0 || error_set(error, "cannot read its output: %s", strerror(errno));
        buffer_append(output, chunk, (size_t)length);
        explicit_bzero(chunk, sizeof chunk);
        if (output->failed || output->length > LARGEST_OUTPUT)
            return error_set(error, "its output is too large");
    }
    return false;
}

static bool finish(pid_t child, bool output_complete, struct patience patience, struct error *error)
{
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        if (!output_complete || !may_wait(patience, EXIT_POLL_MS, error)) {
            kill(child, SIGKILL);
            waitpid(child, NULL, 0);
            return false;
        }
    }
    if (WIFSIGNALED(status))
        return error_set(error, "it was ended by signal %d", WTERMSIG(status));
    return WEXITSTATUS(status) ? error_set(error, "it exited with status %d", WEXITSTATUS(status))
                               : output_complete;
}

static bool execute(struct launch *launch, struct patience patience, struct buffer *output,
                    struct error *error)
{
    const struct plugin *plugin = launch->access->plugin;
    if (plugin->interaction == INTERACT_ALWAYS && !launch->interactive)
        return error_set(error, "it needs a terminal on standard input");
    if (!arena_attempt(&launch->arena, build_environment, launch) || launch->information.failed)
        return error_set(error, "out of memory");
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_set(error, "cannot make a pipe: %s", strerror(errno));
    pid_t child = 0;
    int failure = spawn(launch, ends[1], &child);
    close(ends[1]);
    bool complete = !failure && read_output(ends[0], patience, output, error);
    close(ends[0]);
    if (!failure)
        return finish(child, complete, patience, error);
    bool hinted = failure == ENOENT && plugin->install_hint;
    return error_set(error, "cannot run it: %s%s%s", strerror(failure), hinted ? ". " : "",
                     hinted ? plugin->install_hint : "");
}

static bool take_field(const struct json *status, const char *key, struct buffer *secret, struct error *error)
{
    return material_read((struct material){.text = json_string(json_get(status, key))}, secret, error);
}

static bool take_credential(const struct plugin *plugin, const struct json *answer,
                            struct credentials *credentials, int64_t *expires_ms, struct error *error)
{
    if (!text_equal(json_string(json_get(answer, "kind")), "ExecCredential") ||
        !text_equal(json_string(json_get(answer, "apiVersion")), plugin->api_version))
        return error_set(error, "it printed no ExecCredential of %s", plugin->api_version);
    const struct json *status = json_get(answer, "status");
    const char *expiry = json_string(json_get(status, "expirationTimestamp"));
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

bool plugin_run(const struct access *access, struct patience patience, struct credentials *credentials,
                int64_t *expires_ms, struct error *error)
{
    const struct plugin *plugin = access->plugin;
    struct launch launch = {.access = access,
                            .authority = buffer_text(&credentials->authority),
                            .interactive = plugin->interaction != INTERACT_NEVER && isatty(STDIN_FILENO),
                            .arena = {.limit = MEMORY_LIMIT, .secret = true}};
    CLEANUP(secret_free) struct buffer output = {0};
    const struct json *answer = execute(&launch, patience, &output, error)
                                    ? json_parse(&launch.arena, buffer_text(&output), output.length, error)
                                    : NULL;
    bool ok = answer && take_credential(plugin, answer, credentials, expires_ms, error);
    arena_free(&launch.arena);
    buffer_free(&launch.information);
    return ok || error_prefix(error, "exec plugin %s", plugin->arguments.items[0]);
}
