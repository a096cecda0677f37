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
    secret_free(&credentials->ca);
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
    return same_text(&a->ca, &b->ca) && same_text(&a->certificate, &b->certificate) &&
           same_text(&a->key, &b->key) && same_text(&a->token, &b->token);
}

static bool copy_text(struct buffer *to, const struct buffer *from, struct error *error)
{
    return secret_read((struct secret_source){.text = buffer_text(from)}, to, error);
}

static bool obtain(const struct access *access, struct deadline deadline, struct credentials *fresh,
                   int64_t *lifetime_ms, struct error *error)
{
    *lifetime_ms = REREAD_MS;
    if (!secret_read(access->ca, &fresh->ca, error) ||
        !secret_read(access->certificate, &fresh->certificate, error) ||
        !secret_read(access->key, &fresh->key, error) || !secret_read(access->token, &fresh->token, error))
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
static void renew(struct credential_cache *cache, struct deadline deadline)
{
    CLEANUP(credentials_free) struct credentials fresh = {0};
    int64_t lifetime_ms;
    bool ok = obtain(cache->access, deadline, &fresh, &lifetime_ms, &cache->failure);
    cache->tried_ms = clock_monotonic_ms();
    cache->due_ms = cache->tried_ms + (ok ? lifetime_ms : PAUSE_MS);
    if (!ok && cache->current.generation && !cancel_wait(deadline.cancel, 0))
        log_write(LOG_WARNING, "cannot renew the credentials: %s", cache->failure.text);
    if (!ok || (cache->current.generation && same_credentials(&fresh, &cache->current)))
        return;
    struct credentials earlier = cache->current;
    cache->current = fresh;
    cache->current.generation = earlier.generation + 1;
    fresh = earlier;
}

/* In short steps, because the holder may be waiting for a slow plugin. */
static bool lock(struct credential_cache *cache, struct deadline deadline)
{
    enum { STEP_MS = 50 };
    for (;;) {
        int64_t until_ms = clock_now_ms() + STEP_MS;
        struct timespec until = {until_ms / SECOND_MS, until_ms % SECOND_MS * 1000000};
        if (pthread_mutex_timedlock(&cache->lock, &until) == 0)
            return true;
        if (clock_monotonic_ms() >= deadline.at_ms || cancel_wait(deadline.cancel, 0))
            return false;
    }
}

bool credentials_get(struct credential_cache *cache, struct deadline deadline, struct credentials *copy,
                     struct error *error)
{
    if (!lock(cache, deadline))
        return error_set(error, "the credentials were not renewed in time");
    const struct credentials *current = &cache->current;
    int64_t now_ms = clock_monotonic_ms();
    bool rejected = copy->generation && copy->generation == current->generation;
    bool pausing = cache->access->plugin && now_ms - cache->tried_ms < PAUSE_MS;
    if (now_ms >= cache->due_ms || (rejected && !pausing))
        renew(cache, deadline);
    copy->generation = current->generation;
    bool ok = (current->generation || error_set(error, "%s", cache->failure.text)) &&
              copy_text(&copy->ca, &current->ca, error) &&
              copy_text(&copy->certificate, &current->certificate, error) &&
              copy_text(&copy->key, &current->key, error) && copy_text(&copy->token, &current->token, error);
    pthread_mutex_unlock(&cache->lock);
    return ok;
}

void credential_cache_free(struct credential_cache *cache)
{
    credentials_free(&cache->current);
    pthread_mutex_destroy(&cache->lock);
}
