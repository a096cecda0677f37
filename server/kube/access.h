/* Where the API server is and where the credentials come from: a kubeconfig, or the pod's service account. */
#pragma once

#include "server/base/buffer.h"
#include "server/document/json.h"

/* A token or PEM text: in place, in a file that is read again from time to time, or neither. */
struct secret_source {
    const char *text, *file;
};

enum interaction { INTERACT_NEVER, INTERACT_IF_AVAILABLE, INTERACT_ALWAYS };

struct plugin {
    const char *api_version, *install_hint;
    text_vector arguments;   /* from the command to a NULL */
    text_vector environment; /* NAME=value */
    enum interaction interaction;
    bool wants_cluster;
    const struct json *cluster_config;
};

struct access {
    const char *server, *tls_name, *proxy, *ns;
    bool insecure, compress;
    struct secret_source ca, certificate, key, token;
    text_vector impersonation; /* whole header lines */
    const struct plugin *plugin;
};

/* As kube_open describes. Everything lives in the arena. Unwinds if it runs out. */
bool access_find(struct arena *arena, const char *kubeconfig, const char *context, struct access *access,
                 struct error *error) MUST_USE;

/* Replaces the buffer's text. A file goes before text in place, as in kubectl. */
bool secret_read(struct secret_source source, struct buffer *text, struct error *error) MUST_USE;
/* Overwrites the bytes before it frees them. */
void secret_free(struct buffer *secret);
/* Cuts the white space from the end. */
void trim_end(struct buffer *text);
/* Whether the text can go into a header without ending it. */
bool fits_header(const char *text);
