#include "server/kube/credentials.h"

#include <time.h>

#include "server/base/clock.h"
#include "server/base/log.h"
#include "server/kube/plugin.h"

/* The pause keeps many failing requests from running a plugin many times. */
#define REREAD_MS MINUTE_MS
#define PAUSE_MS SECOND_MS
#define EXPIRY_MARGIN_MS (10 * SECOND_MS)

void credentials_free(struct credentials *credentials)
{
    secret_free(&credentials->authority);
    secret_free(&credentials->certificate);
    secret_free(&credentials->key);
    secret_free(&credentials->token);
}

static bool same_text(const struct buffer *a, const struct buffer *b)
{
    return text_equal(buffer_text(a), buffer_text(b));
}

static bool same_credentials(const struct credentials *a, const struct credentials *b)
{
    return same_text(&a->authority, &b->authority) && same_text(&a->certificate, &b->certificate) &&
           same_text(&a->key, &b->key) && same_text(&a->token, &b->token);
}

static bool copy_text(struct buffer *to, const struct buffer *from, struct error *error)
{
    return material_read((struct material){.text = buffer_text(from)}, to, error);
}

static bool obtain(const struct access *access, struct deadline deadline, struct credentials *fresh,
                   int64_t *lifetime_ms, struct error *error)
{
    *lifetime_ms = REREAD_MS;
    if (!material_read(access->authority, &fresh->authority, error) ||
        !material_read(access->certificate, &fresh->certificate, error) ||
        !material_read(access->key, &fresh->key, error) ||
        !material_read(access->token, &fresh->token, error))
        return false;
    if (access->plugin) {
        int64_t expires_ms;
        if (!plugin_run(access, deadline, fresh, &expires_ms, error))
            return false;
        *lifetime_ms = max64(expires_ms - clock_now_ms() - EXPIRY_MARGIN_MS, PAUSE_MS);
    }
    trim_end(&fresh->token);
    return fits_header(buffer_text(&fresh->token)) || error_set(error, "the token has a control character");
}

/* After a failure the earlier credentials stay in use: the server knows whether they are still good. */
static void renew(struct keyring *keyring, struct deadline deadline)
{
    CLEANUP(credentials_free) struct credentials fresh = {0};
    int64_t lifetime_ms;
    bool ok = obtain(keyring->access, deadline, &fresh, &lifetime_ms, &keyring->failure);
    keyring->tried_ms = clock_monotonic_ms();
    keyring->due_ms = keyring->tried_ms + (ok ? lifetime_ms : PAUSE_MS);
    if (!ok && keyring->current.edition && !cancel_wait(deadline.cancel, 0))
        log_write(LOG_WARNING, "cannot renew the credentials: %s", keyring->failure.text);
    if (!ok || (keyring->current.edition && same_credentials(&fresh, &keyring->current)))
        return;
    struct credentials earlier = keyring->current;
    keyring->current = fresh;
    keyring->current.edition = earlier.edition + 1;
    fresh = earlier;
}

/* In short steps, because the holder may be waiting for a slow plugin. */
static bool lock(struct keyring *keyring, struct deadline deadline)
{
    enum { STEP_MS = 50 };
    for (;;) {
        int64_t until_ms = clock_now_ms() + STEP_MS;
        struct timespec until = {until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000};
        if (pthread_mutex_timedlock(&keyring->lock, &until) == 0)
            return true;
        if (clock_monotonic_ms() >= deadline.at_ms || cancel_wait(deadline.cancel, 0))
            return false;
    }
}

bool keyring_get(struct keyring *keyring, struct deadline deadline, struct credentials *copy,
                 struct error *error)
{
    if (!lock(keyring, deadline))
        return error_set(error, "the credentials were not renewed in time");
    const struct credentials *current = &keyring->current;
    int64_t now_ms = clock_monotonic_ms();
    bool rejected = copy->edition && copy->edition == current->edition;
    bool pausing = keyring->access->plugin && now_ms - keyring->tried_ms < PAUSE_MS;
    if (now_ms >= keyring->due_ms || (rejected && !pausing))
        renew(keyring, deadline);
    copy->edition = current->edition;
    bool ok = (current->edition || error_set(error, "%s", keyring->failure.text)) &&
              copy_text(&copy->authority, &current->authority, error) &&
              copy_text(&copy->certificate, &current->certificate, error) &&
              copy_text(&copy->key, &current->key, error) && copy_text(&copy->token, &current->token, error);
    pthread_mutex_unlock(&keyring->lock);
    return ok;
}

void keyring_free(struct keyring *keyring)
{
    credentials_free(&keyring->current);
    pthread_mutex_destroy(&keyring->lock);
}
