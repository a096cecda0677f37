/* Whose client certificates the TLS listener accepts. Any thread may verify while another reloads. */
#pragma once

#include "server/base/error.h"

struct client_trust;

/* With `names`, which it borrows, a certificate's common name must be one of them. It trusts nobody yet. */
struct client_trust *client_trust_new(text_list names, struct error *error) MUST_USE;
/* Accepts NULL. */
void client_trust_free(struct client_trust *trust);
/* Replaces the CAs with those of a PEM file. On failure the old ones stay. */
bool client_trust_load(struct client_trust *trust, const char *path, struct error *error) MUST_USE;

/* `session` is a gnutls_session_t. Before its handshake. */
void client_trust_request(void *session);
/*
 * The connection keeps `verified`, which starts at 0. With it, checks are skipped until the CAs change.
 */
bool client_trust_verify(struct client_trust *trust, void *session, uint64_t *verified,
                         struct error *error) MUST_USE;
