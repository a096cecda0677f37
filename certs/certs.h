/*
 * Certificates, PEM in and PEM out. Times are milliseconds since the Unix epoch.
 * Each function returns NULL on success, or a fixed text that names the cause.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CERTS_MUST_USE __attribute__((warn_unused_result))

/* Both texts are on the heap. `certificate` may go on with the rest of its chain. */
struct pem_pair {
    char *certificate, *key;
};
/* Wipes the key first. */
void pem_pair_free(struct pem_pair *pair);

struct validity {
    int64_t from_ms, until_ms;
};

/* A self-signed ECDSA P-256 CA that may sign serving certificates only. */
const char *certs_issue_ca(struct validity validity, struct pem_pair *issued) CERTS_MUST_USE;
/* A DNS name or an IP address. */
bool certs_is_host(const char *host);
enum { CERTS_MOST_HOSTS = 16 };
const char *certs_issue_serving(const struct pem_pair *ca, const char *const *hosts, size_t host_count,
                                struct validity validity, struct pem_pair *issued) CERTS_MUST_USE;

/* Checks that the key belongs to the certificate, and tells when that is valid. */
const char *certs_inspect(const struct pem_pair *pair, struct validity *validity) CERTS_MUST_USE;
