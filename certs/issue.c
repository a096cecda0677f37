#include <arpa/inet.h>
#include <openssl/x509v3.h>
#include <stdbool.h>
#include <string.h>

#include "certs/pair.h"

static const char CANNOT_ISSUE[] = "OpenSSL could not make the certificate";

static bool set_random_serial(X509 *certificate)
{
    BIGNUM *serial = BN_new();
    bool set = serial && BN_rand(serial, 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
               BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate));
    BN_free(serial);
    return set;
}

/* A new key, and its certificate as yet without issuer, extensions or signature. */
static bool begin(struct pair *pair, const char *common_name, struct validity validity)
{
    pair->key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");
    X509 *certificate = pair->certificate = X509_new();
    return pair->key && certificate && X509_set_version(certificate, X509_VERSION_3) &&
           set_random_serial(certificate) && X509_set_pubkey(certificate, pair->key) &&
           ASN1_TIME_set(X509_getm_notBefore(certificate), (time_t)(validity.from_ms / 1000)) &&
           ASN1_TIME_set(X509_getm_notAfter(certificate), (time_t)(validity.until_ms / 1000)) &&
           X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                      (const unsigned char *)common_name, -1, -1, 0);
}

static bool extend(X509 *certificate, X509 *issuer, int id, const char *value)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    X509_EXTENSION *extension = X509V3_EXT_nconf_nid(NULL, &context, id, value);
    bool added = extension && X509_add_ext(certificate, extension, -1);
    X509_EXTENSION_free(extension);
    return added;
}

static bool sign(X509 *certificate, const struct pair *issuer, const char *constraints, const char *usage)
{
    X509 *by = issuer->certificate;
    return X509_set_issuer_name(certificate, X509_get_subject_name(by)) &&
           extend(certificate, by, NID_basic_constraints, constraints) &&
           extend(certificate, by, NID_key_usage, usage) &&
           extend(certificate, by, NID_ext_key_usage, "serverAuth") &&
           extend(certificate, by, NID_subject_key_identifier, "hash") &&
           extend(certificate, by, NID_authority_key_identifier, "keyid") &&
           X509_sign(certificate, issuer->key, EVP_sha256()) > 0;
}

static bool is_dns_name(const char *host)
{
    size_t length = strspn(host, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789.-_");
    return length > 0 && length <= 253 && !host[length];
}

bool certs_is_host(const char *host)
{
    struct in6_addr address;
    return is_dns_name(host) || inet_pton(AF_INET6, host, &address) == 1;
}

static const char *add_host(GENERAL_NAMES *names, const char *host)
{
    GENERAL_NAME *name = a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_IPADD, host, 0);
    if (!name && !is_dns_name(host))
        return "a host is neither a DNS name nor an IP address";
    if (!name)
        name = a2i_GENERAL_NAME(NULL, NULL, NULL, GEN_DNS, host, 0);
    if (name && sk_GENERAL_NAME_push(names, name) > 0)
        return NULL;
    GENERAL_NAME_free(name);
    return CANNOT_ISSUE;
}

static const char *add_hosts(X509 *certificate, const char *const *hosts, size_t count)
{
    GENERAL_NAMES *names = GENERAL_NAMES_new();
    const char *failure = names ? NULL : CANNOT_ISSUE;
    for (size_t i = 0; i < count && !failure; i++)
        failure = add_host(names, hosts[i]);
    if (!failure && X509_add1_ext_i2d(certificate, NID_subject_alt_name, names, 0, X509V3_ADD_DEFAULT) != 1)
        failure = CANNOT_ISSUE;
    GENERAL_NAMES_free(names);
    return failure;
}

const char *certs_issue_ca(struct validity validity, struct pem_pair *issued)
{
    SCOPED_PAIR pair = {0};
    if (!begin(&pair, "berth-ca", validity) ||
        !sign(pair.certificate, &pair, "critical,CA:TRUE,pathlen:0", "critical,keyCertSign"))
        return CANNOT_ISSUE;
    return pair_write(&pair, issued);
}

const char *certs_issue_serving(const struct pem_pair *ca, const char *const *hosts, size_t host_count,
                                struct validity validity, struct pem_pair *issued)
{
    SCOPED_PAIR issuer = {0};
    SCOPED_PAIR pair = {0};
    const char *failure = host_count ? pair_read(ca, &issuer) : "a serving certificate needs a host";
    if (!failure)
        failure =
            begin(&pair, "berth", validity) ? add_hosts(pair.certificate, hosts, host_count) : CANNOT_ISSUE;
    if (failure)
        return failure;
    if (!sign(pair.certificate, &issuer, "critical,CA:FALSE", "critical,digitalSignature"))
        return CANNOT_ISSUE;
    return pair_write(&pair, issued);
}
