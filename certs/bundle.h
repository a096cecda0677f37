/* CAs' certificates, one after another in PEM form. NULL reads as none. */
#pragma once

#include <stdbool.h>

#include "certs/certs.h"

/* The readable certificates that last beyond `after_ms`, each once. On the heap; NULL without memory. */
char *bundle_join(const char *const *bundles, size_t count, int64_t after_ms);
/* Whether one of them signed the certificate. Dates play no part. */
bool bundle_signed(const char *bundle, const char *certificate);
