#include "certs/cert_set.h"

#include <arpa/inet.h>
#include <openssl/x509v3.h>
#include <stdio.h>
#include <string.h>

#include "certs/bundle.h"
#include "certs/pair.h"

static const char NO_MEMORY[] = "out of memory";

void cert_set_free(struct cert_set *set)
{
    pem_pair_free(&set->ca);
    pem_pair_free(&set->next);
    pem_pair_free(&set->serving);
    free(set->previous);
    set->previous = NULL;
}

static struct validity validity_of(const struct pem_pair *pem, bool as_ca)
{
    SCOPED_PAIR pair = {0};
    struct validity validity;
    bool sound = !pair_read(pem, &pair) && (X509_check_ca(pair.certificate) == 1) == as_ca &&
                 !pair_validity(&pair, &validity);
    return sound ? validity : (struct validity){0};
}

static bool names_host(X509 *certificate, const char *host)
{
    return X509_check_ip_asc(certificate, host, 0) == 1 ||
           X509_check_host(certificate, host, 0, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT, NULL) == 1;
}

static bool lacks_host(X509 *certificate, const struct cert_request *request)
{
    for (size_t i = 0; i < request->host_count; i++)
        if (!names_host(certificate, request->hosts[i]))
            return true;
    return false;
}

struct renewal_state cert_set_examine(const struct cert_set *set, const struct cert_request *request)
{
    struct renewal_state state = {.ca = validity_of(&set->ca, true),
                                  .next = validity_of(&set->next, true),
                                  .has_previous = set->previous && *set->previous};
    SCOPED_PAIR serving = {0};
    if (!pair_read(&set->serving, &serving) && bundle_signed(set->ca.certificate, set->serving.certificate)) {
        state.serving = validity_of(&set->serving, false);
        state.lacks_host = lacks_host(serving.certificate, request);
    }
    return state;
}

enum { MOST_HOSTS = 4 * CERTS_MOST_HOSTS };
struct hosts {
    const char *names[MOST_HOSTS];
    char texts[MOST_HOSTS][256];
    size_t count;
};

static void add_host(struct hosts *hosts, const char *host)
{
    for (size_t i = 0; i < hosts->count; i++)
        if (strcmp(hosts->names[i], host) == 0)
            return;
    if (hosts->count == MOST_HOSTS)
        return;
    snprintf(hosts->texts[hosts->count], sizeof hosts->texts[0], "%s", host);
    hosts->names[hosts->count] = hosts->texts[hosts->count];
    hosts->count++;
}

static void add_hosts_of(struct hosts *hosts, const X509 *certificate)
{
    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        int type;
        const ASN1_STRING *value = GENERAL_NAME_get0_value(sk_GENERAL_NAME_value(names, i), &type);
        int length = type == GEN_DNS || type == GEN_IPADD ? ASN1_STRING_length(value) : 0;
        char host[256] = "";
        if (type == GEN_DNS)
            snprintf(host, sizeof host, "%.*s", length, ASN1_STRING_get0_data(value));
        else if (length == 4 || length == 16)
            inet_ntop(length == 4 ? AF_INET : AF_INET6, ASN1_STRING_get0_data(value), host, sizeof host);
        if (certs_is_host(host))
            add_host(hosts, host);
    }
    GENERAL_NAMES_free(names);
}

/* Adding a host keeps the others, or replicas with different hosts would replace each other's for ever. */
static const char *renew_serving(struct cert_set *set, const struct cert_request *request)
{
    struct hosts hosts = {0};
    for (size_t i = 0; i < request->host_count; i++)
        add_host(&hosts, request->hosts[i]);
    SCOPED_PAIR old = {0};
    if (!pair_read(&set->serving, &old) && lacks_host(old.certificate, request))
        add_hosts_of(&hosts, old.certificate);
    pem_pair_free(&set->serving);
    struct validity validity =
        validity_from(request->now_ms, request->lifetimes.serving_ms, validity_of(&set->ca, true).until_ms);
    return certs_issue_serving(&set->ca, hosts.names, hosts.count, validity, &set->serving);
}

static const char *stage(struct cert_set *set, const struct cert_request *request)
{
    pem_pair_free(&set->next);
    return certs_issue_ca(validity_from(request->now_ms, request->lifetimes.ca_ms, INT64_MAX), &set->next);
}

static const char *promote(struct cert_set *set, const char *also_trusted, const struct cert_request *request)
{
    const char *outgoing[] = {set->previous, set->ca.certificate, also_trusted};
    char *previous = bundle_join(outgoing, sizeof outgoing / sizeof *outgoing, request->now_ms);
    if (!previous)
        return NO_MEMORY;
    free(set->previous);
    set->previous = previous;
    pem_pair_free(&set->ca);
    set->ca = set->next;
    set->next = (struct pem_pair){0};
    return renew_serving(set, request);
}

const char *cert_set_renew(struct cert_set *set, enum renewal_step step, const struct cert_request *request)
{
    switch (step) {
    case RENEW_EVERYTHING: {
        /* Running replicas still serve what clients trust now, so that stays trusted for a while. */
        const char *failure = stage(set, request);
        return failure ? failure : promote(set, request->trusted, request);
    }
    case RENEW_SERVING:
        return renew_serving(set, request);
    case RENEW_STAGE:
        return stage(set, request);
    case RENEW_PROMOTE:
        return promote(set, NULL, request);
    case RENEW_RETIRE:
        free(set->previous);
        set->previous = NULL;
        break;
    case RENEW_NOTHING:
        break;
    }
    return NULL;
}

/* Oldest first, so that promoting the next CA does not change the bundle. */
char *cert_set_bundle(const struct cert_set *set)
{
    const char *all[] = {set->previous, set->ca.certificate, set->next.certificate};
    return bundle_join(all, sizeof all / sizeof *all, 0);
}
