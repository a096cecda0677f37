#include "server/kube/access.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "server/base/environment.h"
#include "server/kube/kubeconfig.h"

#define SERVICE_ACCOUNT_FOLDER "/var/run/secrets/kubernetes.io/serviceaccount"
enum { LARGEST_FILE = 4 << 20 };

void secret_free(struct buffer *secret)
{
    if (secret->bytes)
        explicit_bzero(secret->bytes, secret->capacity);
    buffer_free(secret);
}

void trim_end(struct buffer *text)
{
    while (text->length && isspace((unsigned char)text->bytes[text->length - 1]))
        text->bytes[--text->length] = '\0';
}

bool fits_header(const char *text)
{
    while (*text && !iscntrl((unsigned char)*text))
        text++;
    return !*text;
}

static bool read_whole(const char *path, struct buffer *text, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, "%s: %s", path, strerror(errno));
    char chunk[8192];
    for (size_t length; text->length <= LARGEST_FILE && (length = fread(chunk, 1, sizeof chunk, file));)
        buffer_append(text, chunk, text->failed ? 0 : length);
    bool ok = !ferror(file) || error_set(error, "%s: %s", path, strerror(errno));
    fclose(file);
    explicit_bzero(chunk, sizeof chunk);
    if (ok && (text->length == 0 || text->length > LARGEST_FILE))
        return error_set(error, "%s: the file is %s", path, text->length ? "too large" : "empty");
    return ok;
}

bool secret_read(struct secret_source source, struct buffer *text, struct error *error)
{
    secret_free(text);
    if (source.file && !read_whole(source.file, text, error))
        return false;
    if (!source.file && source.text)
        buffer_add(text, source.text);
    return !text->failed || error_set(error, "out of memory");
}

static const char *pod_namespace(struct arena *arena, const char *folder)
{
    char name[256] = "";
    FILE *file = fopen(arena_printf(arena, "%s/namespace", folder), "re");
    bool found = file && fscanf(file, "%255s", name) == 1;
    if (file)
        fclose(file);
    return found ? arena_copy(arena, name) : NULL;
}

static bool use_service_account(struct arena *arena, struct access *access)
{
    const char *host = environment_value("KUBERNETES_SERVICE_HOST"),
               *port = environment_value("KUBERNETES_SERVICE_PORT");
    if (!host || !port)
        return false;
    const char *folder = environment_value("BERTH_SERVICE_ACCOUNT_DIR");
    folder = folder ? folder : SERVICE_ACCOUNT_FOLDER;
    access->server = arena_printf(arena, strchr(host, ':') ? "https://[%s]:%s" : "https://%s:%s", host, port);
    access->ca.file = arena_printf(arena, "%s/ca.crt", folder);
    access->token.file = arena_printf(arena, "%s/token", folder);
    access->ns = pod_namespace(arena, folder);
    return true;
}

/* Those that do not exist are left out, as kubectl does. */
static text_vector usual_files(struct arena *arena)
{
    text_vector files = {0};
    const char *list = environment_value("KUBECONFIG"), *home = environment_value("HOME");
    char *rest = list ? arena_copy(arena, list) : home ? arena_printf(arena, "%s/.kube/config", home) : NULL;
    for (const char *path; (path = strsep(&rest, list ? ":" : ""));)
        if (faccessat(AT_FDCWD, path, F_OK, 0) == 0)
            APPEND(arena, files, path);
    return files;
}

bool access_find(struct arena *arena, const char *kubeconfig, const char *context, struct access *access,
                 struct error *error)
{
    *access = (struct access){0};
    bool named = kubeconfig && *kubeconfig;
    text_list files = named ? (text_list){&kubeconfig, 1} : text_list_of(usual_files(arena));
    if (!kubeconfig_read(arena, files, context, access, error))
        return false;
    if (access->server || (!named && use_service_account(arena, access)))
        return true;
    if (files.count)
        return error_set(error, "%s: no current-context: name one with --context, or use --snapshot",
                         arena_join(arena, files, ":"));
    return error_set(error, "no cluster to read: there is no kubeconfig (--kubeconfig, $KUBECONFIG or "
                            "~/.kube/config), no --snapshot, and this is not a pod");
}
