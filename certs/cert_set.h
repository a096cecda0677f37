/* The certificates that replicas share, and the steps of certs/renewal.h carried out on them. */
#pragma once

#include "certs/renewal.h"

/* Each text is on the heap, or NULL. Any of them may be broken. */
struct cert_set {
    struct pem_pair ca, next, serving;
    char *previous; /* a bundle of CAs that sign no more, but that some replica may still need */
};
void cert_set_free(struct cert_set *set);

struct cert_request {
    struct lifetimes lifetimes;
    const char *const *hosts;
    size_t host_count;
    const char *trusted; /* the bundle that clients have now, or NULL */
    int64_t now_ms;
};

/* Fills in everything but `trusted_ms`. */
struct renewal_state cert_set_examine(const struct cert_set *set, const struct cert_request *request);
/* After a failure, the set is only fit to be freed. */
const char *cert_set_renew(struct cert_set *set, enum renewal_step step,
                           const struct cert_request *request) CERTS_MUST_USE;
/* What clients should trust. On the heap; NULL without memory. */
char *cert_set_bundle(const struct cert_set *set);
