#include "server/http/client_trust.h"

#include <fcntl.h>
#include <gnutls/x509.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "server/http/pem_file.h"

enum { LONGEST_CHAIN = 8 };

struct client_trust {
    text_list names;
    pthread_mutex_t lock; /* over the CAs */
    gnutls_x509_trust_list_t ca_list;
    _Atomic uint64_t generation;
};

struct client_trust *client_trust_new(text_list names, struct error *error)
{
    struct client_trust *trust = malloc(sizeof *trust);
    if (trust) {
        *trust = (struct client_trust){names, PTHREAD_MUTEX_INITIALIZER, .generation = 1};
        if (gnutls_x509_trust_list_init(&trust->ca_list, 0) >= 0)
            return trust;
    }
    free(trust);
    error_set(error, "out of memory");
    return NULL;
}

void client_trust_free(struct client_trust *trust)
{
    if (trust)
        gnutls_x509_trust_list_deinit(trust->ca_list, true);
    free(trust);
}

bool client_trust_load(struct client_trust *trust, const char *path, struct error *error)
{
    char *text = NULL;
    if (!pem_file_read(AT_FDCWD, path, &text, error))
        return false;
    gnutls_datum_t pem = {(unsigned char *)text, (unsigned)strlen(text)};
    gnutls_x509_trust_list_t list = NULL;
    int count = gnutls_x509_trust_list_init(&list, 0);
    if (count >= 0)
        count = gnutls_x509_trust_list_add_trust_mem(list, &pem, NULL, GNUTLS_X509_FMT_PEM, 0, 0);
    free(text);
    if (count > 0) {
        pthread_mutex_lock(&trust->lock);
        gnutls_x509_trust_list_t replaced = trust->ca_list;
        trust->ca_list = list;
        trust->generation++;
        pthread_mutex_unlock(&trust->lock);
        list = replaced;
    }
    gnutls_x509_trust_list_deinit(list, true);
    return count > 0 || error_set(error, "%s is not a list of certificates in PEM form", path);
}

void client_trust_request(void *session)
{
    gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUEST);
}

struct chain {
    gnutls_x509_crt_t certificates[LONGEST_CHAIN];
    unsigned length;
};

static void chain_free(struct chain *chain)
{
    for (unsigned i = 0; i < chain->length; i++)
        gnutls_x509_crt_deinit(chain->certificates[i]);
}

static bool read_chain(gnutls_session_t session, struct chain *chain, struct error *error)
{
    unsigned count = 0;
    const gnutls_datum_t *sent = gnutls_certificate_get_peers(session, &count);
    if (!sent || !count)
        return error_set(error, "none was sent");
    for (unsigned i = 0; i < count && i < LONGEST_CHAIN; i++) {
        int status = gnutls_x509_crt_init(&chain->certificates[i]);
        if (status >= 0) {
            chain->length++;
            status = gnutls_x509_crt_import(chain->certificates[i], &sent[i], GNUTLS_X509_FMT_DER);
        }
        if (status < 0)
            return error_set(error, "%s", gnutls_strerror(status));
    }
    return true;
}

static bool check_chain(struct client_trust *trust, struct chain *chain, struct error *error)
{
    unsigned char client_use[] = GNUTLS_KP_TLS_WWW_CLIENT;
    gnutls_typed_vdata_st purpose = {GNUTLS_DT_KEY_PURPOSE_OID, client_use, 0};
    unsigned faults = 0;
    pthread_mutex_lock(&trust->lock);
    int status = gnutls_x509_trust_list_verify_crt2(trust->ca_list, chain->certificates, chain->length,
                                                    &purpose, 1, 0, &faults, NULL);
    pthread_mutex_unlock(&trust->lock);
    if (status < 0)
        return error_set(error, "%s", gnutls_strerror(status));
    if (faults & (GNUTLS_CERT_EXPIRED | GNUTLS_CERT_NOT_ACTIVATED))
        return error_set(error, "it is expired or not valid yet");
    if (faults & GNUTLS_CERT_PURPOSE_MISMATCH)
        return error_set(error, "it is not meant for a client");
    return !faults || error_set(error, "no trusted authority vouches for it");
}

static bool check_name(text_list names, gnutls_x509_crt_t certificate, struct error *error)
{
    char name[256] = "";
    size_t length = sizeof name;
    bool named =
        gnutls_x509_crt_get_dn_by_oid(certificate, GNUTLS_OID_X520_COMMON_NAME, 0, 0, name, &length) >= 0 &&
        length == strlen(name);
    return !names.count || (named && text_listed(names, name)) ||
           error_set(error, "its common name is not an accepted one");
}

bool client_trust_verify(struct client_trust *trust, void *session, uint64_t *verified, struct error *error)
{
    uint64_t generation = trust->generation;
    if (*verified == generation)
        return true;
    CLEANUP(chain_free) struct chain chain = {0};
    if (!read_chain(session, &chain, error) || !check_chain(trust, &chain, error) ||
        !check_name(trust->names, chain.certificates[0], error))
        return false;
    *verified = generation;
    return true;
}
