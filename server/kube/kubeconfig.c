#include "server/kube/kubeconfig.h"

#include <ctype.h>

#include "server/base/base64.h"
#include "server/document/documents.h"

#define EXEC_GROUP "client.authentication.k8s.io"

struct file {
    const char *path;
    const struct json *root;
};

struct reading {
    struct arena *arena;
    text_list paths;
    VECTOR(struct file) files;
    struct error *error;
};

/* A context, a cluster or a user. */
struct entry {
    const char *sort, *name, *path;
    const struct json *fields;
};

/* NULL for an empty text too: kubectl writes those for fields that are not set. */
static const char *field(struct reading *reading, const struct json *object, const char *key)
{
    const char *text = json_scalar_text(reading->arena, json_get(object, key));
    return text && *text ? text : NULL;
}

static bool find_entry(struct reading *reading, const char *sort, const char *name, struct entry *entry)
{
    const char *section = arena_printf(reading->arena, "%ss", sort);
    FOR_EACH (file, reading->files) {
        JSON_FOR_EACH (candidate, json_get(file->root, section)) {
            if (text_equal(field(reading, candidate, "name"), name)) {
                *entry = (struct entry){sort, name, file->path, json_get(candidate, sort)};
                return true;
            }
        }
    }
    error_set(reading->error, "%s: there is no %s named \"%s\"",
              reading->paths.count ? arena_join(reading->arena, reading->paths, ":")
                                   : "no kubeconfig was found",
              sort, name);
    return false;
}

static bool blame(struct reading *reading, const struct entry *entry)
{
    return error_prefix(reading->error, "%s: %s \"%s\"", entry->path, entry->sort, entry->name);
}

/* Paths count from the folder of the file that holds them. */
static const char *resolve(struct reading *reading, const struct entry *entry, const char *path)
{
    const char *slash = strrchr(entry->path, '/');
    if (!path || *path == '/' || !slash)
        return path;
    return arena_printf(reading->arena, "%.*s/%s", (int)(slash - entry->path), entry->path, path);
}

/* KEY-data holds base64, and goes before the file that KEY names. */
static bool read_pem(struct reading *reading, const struct entry *entry, const char *key,
                     struct material *material)
{
    const char *encoded = field(reading, entry->fields, arena_printf(reading->arena, "%s-data", key));
    if (!encoded) {
        material->file = resolve(reading, entry, field(reading, entry->fields, key));
        return true;
    }
    material->text = base64_decode(reading->arena, encoded);
    return (material->text && strstr(material->text, "-----BEGIN ")) ||
           error_set(reading->error, "%s-data is not PEM in base64", key);
}

static bool is_set(struct material material)
{
    return material.text || material.file;
}

static bool read_cluster(struct reading *reading, const struct entry *cluster, struct access *access)
{
    access->server = field(reading, cluster->fields, "server");
    access->tls_name = field(reading, cluster->fields, "tls-server-name");
    access->proxy = field(reading, cluster->fields, "proxy-url");
    access->insecure = json_is_true(json_get(cluster->fields, "insecure-skip-tls-verify"));
    access->compress = !json_is_true(json_get(cluster->fields, "disable-compression"));
    if (!access->server)
        return error_set(reading->error, "it has no server");
    if (!read_pem(reading, cluster, "certificate-authority", &access->authority))
        return false;
    return !access->insecure || !is_set(access->authority) ||
           error_set(reading->error, "it has both a certificate-authority and insecure-skip-tls-verify");
}

static bool read_interaction(struct reading *reading, const struct json *exec, struct plugin *plugin)
{
    static const char *const MODES[] = {
        [INTERACT_NEVER] = "Never", [INTERACT_IF_AVAILABLE] = "IfAvailable", [INTERACT_ALWAYS] = "Always"};
    const char *mode = field(reading, exec, "interactiveMode");
    for (plugin->interaction = 0; plugin->interaction < COUNT_OF(MODES); plugin->interaction++)
        if (text_equal(mode ? mode : MODES[INTERACT_IF_AVAILABLE], MODES[plugin->interaction]))
            return true;
    return error_set(reading->error, "exec.interactiveMode is \"%s\": use Never, IfAvailable or Always",
                     mode);
}

static bool read_plugin(struct reading *reading, const struct entry *user, const struct entry *cluster,
                        struct plugin *plugin)
{
    struct arena *arena = reading->arena;
    const struct json *exec = json_get(user->fields, "exec");
    const char *command = field(reading, exec, "command");
    if (!command)
        return error_set(reading->error, "exec has no command");
    plugin->api_version = field(reading, exec, "apiVersion");
    if (!text_equal(plugin->api_version, EXEC_GROUP "/v1") &&
        !text_equal(plugin->api_version, EXEC_GROUP "/v1beta1"))
        return error_set(reading->error, "exec.apiVersion is \"%s\": use " EXEC_GROUP "/v1 or v1beta1",
                         plugin->api_version ? plugin->api_version : "");
    APPEND(arena, plugin->arguments, strchr(command, '/') ? resolve(reading, user, command) : command);
    JSON_FOR_EACH (argument, json_get(exec, "args")) {
        const char *text = json_scalar_text(arena, argument);
        APPEND(arena, plugin->arguments, text ? text : "");
    }
    APPEND(arena, plugin->arguments, NULL);
    JSON_FOR_EACH (variable, json_get(exec, "env")) {
        const char *name = field(reading, variable, "name"), *value = field(reading, variable, "value");
        if (!name)
            return error_set(reading->error, "an entry of exec.env has no name");
        APPEND(arena, plugin->environment, arena_printf(arena, "%s=%s", name, value ? value : ""));
    }
    plugin->install_hint = field(reading, exec, "installHint");
    plugin->wants_cluster = json_is_true(json_get(exec, "provideClusterInfo"));
    JSON_FOR_EACH (extension, json_get(cluster->fields, "extensions"))
        if (text_equal(field(reading, extension, "name"), EXEC_GROUP "/exec"))
            plugin->cluster_config = json_get(extension, "extension");
    return read_interaction(reading, exec, plugin);
}

static void impersonate(struct reading *reading, struct access *access, const char *what, const char *value)
{
    if (value && *value)
        APPEND(reading->arena, access->impersonation,
               arena_printf(reading->arena, "Impersonate-%s: %s", what, value));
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

static bool read_impersonation(struct reading *reading, const struct json *user, struct access *access)
{
    struct arena *arena = reading->arena;
    impersonate(reading, access, "User", field(reading, user, "as"));
    impersonate(reading, access, "Uid", field(reading, user, "as-uid"));
    JSON_FOR_EACH (group, json_get(user, "as-groups"))
        impersonate(reading, access, "Group", json_scalar_text(arena, group));
    JSON_FOR_EACH (extra, json_get(user, "as-user-extra"))
        JSON_FOR_EACH (value, json_key(extra) ? extra : NULL)
            impersonate(reading, access, extra_header(arena, json_key(extra)),
                        json_scalar_text(arena, value));
    FOR_EACH (header, access->impersonation)
        if (!fits_header(*header))
            return error_set(reading->error, "a name to impersonate has a control character");
    return true;
}

static bool read_user(struct reading *reading, const struct entry *user, const struct entry *cluster,
                      struct access *access)
{
    access->token =
        (struct material){.text = field(reading, user->fields, "token"),
                          .file = resolve(reading, user, field(reading, user->fields, "tokenFile"))};
    if (!read_pem(reading, user, "client-certificate", &access->certificate) ||
        !read_pem(reading, user, "client-key", &access->key) ||
        !read_impersonation(reading, user->fields, access))
        return false;
    if (is_set(access->certificate) != is_set(access->key))
        return error_set(reading->error, "it needs both a client-certificate and a client-key");
    if (is_set(access->token) || is_set(access->certificate))
        return true;
    if (json_get(user->fields, "exec")) {
        struct plugin *plugin = NEW(reading->arena, struct plugin);
        access->plugin = plugin;
        return read_plugin(reading, user, cluster, plugin);
    }
    const char *retired = json_get(user->fields, "auth-provider")    ? "auth-provider"
                          : field(reading, user->fields, "username") ? "username"
                                                                     : NULL;
    return !retired ||
           error_set(reading->error,
                     "%s is not supported: use a token, a client certificate or an exec plugin", retired);
}

static bool read_context(struct reading *reading, const char *name, struct access *access)
{
    struct entry context, cluster, user;
    if (!find_entry(reading, "context", name, &context))
        return false;
    access->ns = field(reading, context.fields, "namespace");
    const char *cluster_name = field(reading, context.fields, "cluster");
    const char *user_name = field(reading, context.fields, "user");
    if (!cluster_name) {
        error_set(reading->error, "it names no cluster");
        return blame(reading, &context);
    }
    if (!find_entry(reading, "cluster", cluster_name, &cluster))
        return false;
    if (!read_cluster(reading, &cluster, access))
        return blame(reading, &cluster);
    return !user_name || (find_entry(reading, "user", user_name, &user) &&
                          (read_user(reading, &user, &cluster, access) || blame(reading, &user)));
}

bool kubeconfig_read(struct arena *arena, text_list paths, const char *context, struct access *access,
                     struct error *error)
{
    struct reading reading = {.arena = arena, .paths = paths, .error = error};
    context = context && *context ? context : NULL;
    FOR_EACH (path, paths) {
        const struct json *root;
        if (!document_load(arena, *path, &root, error))
            return false;
        if (root && json_type(root) != JSON_OBJECT)
            return error_set(error, "%s: not a kubeconfig", *path);
        APPEND(arena, reading.files, (struct file){*path, root});
        context = context ? context : field(&reading, root, "current-context");
    }
    return !context || read_context(&reading, context, access);
}
