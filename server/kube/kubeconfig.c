#include "server/kube/kubeconfig.h"

#include <ctype.h>

#include "server/base/base64.h"
#include "server/document/documents.h"

#define EXEC_GROUP "client.authentication.k8s.io"

struct file {
    const char *path;
    const struct json *root;
};

struct kubeconfig_reader {
    struct arena *arena;
    text_list paths;
    VECTOR(struct file) files;
    struct error *error;
};

/* A context, a cluster or a user. */
struct kubeconfig_entry {
    const char *sort, *name, *path;
    const struct json *fields;
};

/* NULL for an empty text too: kubectl writes those for fields that are not set. */
static const char *field(struct kubeconfig_reader *reader, const struct json *object, const char *key)
{
    const char *text = json_scalar_text(reader->arena, json_get(object, key));
    return text && *text ? text : NULL;
}

static bool find_entry(struct kubeconfig_reader *reader, const char *sort, const char *name,
                       struct kubeconfig_entry *entry)
{
    const char *section = arena_printf(reader->arena, "%ss", sort);
    FOR_EACH (file, reader->files) {
        JSON_FOR_EACH (candidate, json_get(file->root, section)) {
            if (text_equal(field(reader, candidate, "name"), name)) {
                *entry = (struct kubeconfig_entry){sort, name, file->path, json_get(candidate, sort)};
                return true;
            }
        }
    }
    error_set(reader->error, "%s: there is no %s named \"%s\"",
              reader->paths.count ? arena_join(reader->arena, reader->paths, ":") : "no kubeconfig was found",
              sort, name);
    return false;
}

static bool prefix_entry(struct kubeconfig_reader *reader, const struct kubeconfig_entry *entry)
{
    return error_prefix(reader->error, "%s: %s \"%s\"", entry->path, entry->sort, entry->name);
}

/* Paths count from the folder of the file that holds them. */
static const char *resolve(struct kubeconfig_reader *reader, const struct kubeconfig_entry *entry,
                           const char *path)
{
    const char *slash = strrchr(entry->path, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_printf(reader->arena, "%.*s/%s", (int)(slash - entry->path), entry->path, path);
}

/* KEY-data holds base64, and goes before the file that KEY names. */
static bool read_pem(struct kubeconfig_reader *reader, const struct kubeconfig_entry *entry, const char *key,
                     struct secret_source *source)
{
    const char *encoded = field(reader, entry->fields, arena_printf(reader->arena, "%s-data", key));
    if (!encoded) {
        source->file = resolve(reader, entry, field(reader, entry->fields, key));
        return true;
    }
    source->text = base64_decode(reader->arena, encoded);
    return (source->text && strstr(source->text, "-----BEGIN ")) ||
           error_set(reader->error, "%s-data is not PEM in base64", key);
}

static bool is_set(struct secret_source source)
{
    return source.text || source.file;
}

static bool read_cluster(struct kubeconfig_reader *reader, const struct kubeconfig_entry *cluster,
                         struct access *access)
{
    access->server = field(reader, cluster->fields, "server");
    access->tls_name = field(reader, cluster->fields, "tls-server-name");
    access->proxy = field(reader, cluster->fields, "proxy-url");
    access->insecure = json_is_true(json_get(cluster->fields, "insecure-skip-tls-verify"));
    access->compress = !json_is_true(json_get(cluster->fields, "disable-compression"));
    if (!access->server)
        return error_set(reader->error, "it has no server");
    if (!read_pem(reader, cluster, "certificate-authority", &access->ca))
        return false;
    return !access->insecure || !is_set(access->ca) ||
           error_set(reader->error, "it has both a certificate-authority and insecure-skip-tls-verify");
}

static bool read_interaction(struct kubeconfig_reader *reader, const struct json *exec, struct plugin *plugin)
{
    static const char *const MODES[] = {
        [INTERACT_NEVER] = "Never", [INTERACT_IF_AVAILABLE] = "IfAvailable", [INTERACT_ALWAYS] = "Always"};
    const char *mode = field(reader, exec, "interactiveMode");
    int index = mode ? text_index(TEXT_LIST(MODES), mode) : INTERACT_IF_AVAILABLE;
    plugin->interaction = (enum interaction)index;
    return index >= 0 ||
           error_set(reader->error, "exec.interactiveMode is \"%s\": use Never, IfAvailable or Always", mode);
}

static bool read_plugin(struct kubeconfig_reader *reader, const struct kubeconfig_entry *user,
                        const struct kubeconfig_entry *cluster, struct plugin *plugin)
{
    struct arena *arena = reader->arena;
    const struct json *exec = json_get(user->fields, "exec");
    const char *command = field(reader, exec, "command");
    if (!command)
        return error_set(reader->error, "exec has no command");
    plugin->api_version = field(reader, exec, "apiVersion");
    if (!text_equal(plugin->api_version, EXEC_GROUP "/v1") &&
        !text_equal(plugin->api_version, EXEC_GROUP "/v1beta1"))
        return error_set(reader->error, "exec.apiVersion is \"%s\": use " EXEC_GROUP "/v1 or v1beta1",
                         plugin->api_version ? plugin->api_version : "");
    APPEND(arena, plugin->arguments, strchr(command, '/') ? resolve(reader, user, command) : command);
    JSON_FOR_EACH (argument, json_get(exec, "args")) {
        const char *text = json_scalar_text(arena, argument);
        APPEND(arena, plugin->arguments, text ? text : "");
    }
    APPEND(arena, plugin->arguments, NULL);
    JSON_FOR_EACH (variable, json_get(exec, "env")) {
        const char *name = field(reader, variable, "name"), *value = field(reader, variable, "value");
        if (!name)
            return error_set(reader->error, "an entry of exec.env has no name");
        APPEND(arena, plugin->environment, arena_printf(arena, "%s=%s", name, value ? value : ""));
    }
    plugin->install_hint = field(reader, exec, "installHint");
    plugin->wants_cluster = json_is_true(json_get(exec, "provideClusterInfo"));
    JSON_FOR_EACH (extension, json_get(cluster->fields, "extensions"))
        if (text_equal(field(reader, extension, "name"), EXEC_GROUP "/exec"))
            plugin->cluster_config = json_get(extension, "extension");
    return read_interaction(reader, exec, plugin);
}

static void impersonate(struct kubeconfig_reader *reader, struct access *access, const char *what,
                        const char *value)
{
    if (value && *value)
        APPEND(reader->arena, access->impersonation,
               arena_printf(reader->arena, "Impersonate-%s: %s", what, value));
}

static const char *extra_header(struct arena *arena, const char *key)
{
    text_vector parts = {0};
    APPEND(arena, parts, "Extra-");
    for (; *key; key++)
        APPEND(arena, parts,
               arena_printf(arena, isalnum((unsigned char)*key) ? "%c" : "%%%02X", (unsigned char)*key));
    return arena_join(arena, text_list_of(parts), "");
}

static bool read_impersonation(struct kubeconfig_reader *reader, const struct json *user,
                               struct access *access)
{
    struct arena *arena = reader->arena;
    impersonate(reader, access, "User", field(reader, user, "as"));
    impersonate(reader, access, "Uid", field(reader, user, "as-uid"));
    JSON_FOR_EACH (group, json_get(user, "as-groups"))
        impersonate(reader, access, "Group", json_scalar_text(arena, group));
    JSON_FOR_EACH (extra, json_get(user, "as-user-extra"))
        JSON_FOR_EACH (value, json_key(extra) ? extra : NULL)
            impersonate(reader, access, extra_header(arena, json_key(extra)), json_scalar_text(arena, value));
    FOR_EACH (header, access->impersonation)
        if (!fits_header(*header))
            return error_set(reader->error, "a name to impersonate has a control character");
    return true;
}

static bool read_user(struct kubeconfig_reader *reader, const struct kubeconfig_entry *user,
                      const struct kubeconfig_entry *cluster, struct access *access)
{
    access->token =
        (struct secret_source){.text = field(reader, user->fields, "token"),
                               .file = resolve(reader, user, field(reader, user->fields, "tokenFile"))};
    if (!read_pem(reader, user, "client-certificate", &access->certificate) ||
        !read_pem(reader, user, "client-key", &access->key) ||
        !read_impersonation(reader, user->fields, access))
        return false;
    if (is_set(access->certificate) != is_set(access->key))
        return error_set(reader->error, "it needs both a client-certificate and a client-key");
    if (is_set(access->token) || is_set(access->certificate))
        return true;
    if (json_get(user->fields, "exec")) {
        struct plugin *plugin = NEW(reader->arena, struct plugin);
        access->plugin = plugin;
        return read_plugin(reader, user, cluster, plugin);
    }
    const char *retired = json_get(user->fields, "auth-provider")   ? "auth-provider"
                          : field(reader, user->fields, "username") ? "username"
                                                                    : NULL;
    return !retired ||
           error_set(reader->error,
                     "%s is not supported: use a token, a client certificate or an exec plugin", retired);
}

static bool read_context(struct kubeconfig_reader *reader, const char *name, struct access *access)
{
    struct kubeconfig_entry context, cluster, user;
    if (!find_entry(reader, "context", name, &context))
        return false;
    access->ns = field(reader, context.fields, "namespace");
    const char *cluster_name = field(reader, context.fields, "cluster");
    const char *user_name = field(reader, context.fields, "user");
    if (!cluster_name) {
        error_set(reader->error, "it names no cluster");
        return prefix_entry(reader, &context);
    }
    if (!find_entry(reader, "cluster", cluster_name, &cluster))
        return false;
    if (!read_cluster(reader, &cluster, access))
        return prefix_entry(reader, &cluster);
    return !user_name || (find_entry(reader, "user", user_name, &user) &&
                          (read_user(reader, &user, &cluster, access) || prefix_entry(reader, &user)));
}

bool kubeconfig_read(struct arena *arena, text_list paths, const char *context, struct access *access,
                     struct error *error)
{
    struct kubeconfig_reader reader = {.arena = arena, .paths = paths, .error = error};
    context = context && *context ? context : NULL;
    FOR_EACH (path, paths) {
        const struct json *root;
        if (!document_load(arena, *path, &root, error))
            return false;
        if (root && json_type(root) != JSON_OBJECT) {
            error_set(error, "%s: not a kubeconfig", *path);
            return document_note_no_break_space(root, *path, false, error);
        }
        APPEND(arena, reader.files, (struct file){*path, root});
        context = context ? context : field(&reader, root, "current-context");
    }
    bool good = !context || read_context(&reader, context, access);
    FOR_EACH (file, reader.files)
        document_note_no_break_space(file->root, file->path, good, error);
    return good;
}
