#include "server/config/live_config.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct config_version {
    struct config config; /* first, so that a borrowed one leads back here */
    struct arena arena;
    atomic_size_t holders;
};

struct live_config {
    pthread_mutex_t lock; /* keeps `current` alive until a borrower is counted */
    struct config_version *current;
    _Atomic uint64_t replacements;
};

static void release(struct config_version *version)
{
    if (version && atomic_fetch_sub(&version->holders, 1) == 1) {
        arena_free(&version->arena);
        free(version);
    }
}

struct live_config *live_config_new(void)
{
    struct live_config *live = malloc(sizeof *live);
    if (!live)
        return NULL;
    *live = (struct live_config){.lock = PTHREAD_MUTEX_INITIALIZER};
    struct config defaults = config_defaults();
    if (live_config_replace(live, &defaults, &(struct arena){0}))
        return live;
    free(live);
    return NULL;
}

void live_config_free(struct live_config *live)
{
    if (live)
        release(live->current);
    free(live);
}

bool live_config_replace(struct live_config *live, const struct config *config, struct arena *arena)
{
    struct config_version *version = malloc(sizeof *version);
    if (!version)
        return false;
    *version = (struct config_version){*config, *arena, 1};
    *arena = (struct arena){0};
    pthread_mutex_lock(&live->lock);
    struct config_version *replaced = live->current;
    live->current = version;
    pthread_mutex_unlock(&live->lock);
    live->replacements++;
    release(replaced);
    return true;
}

uint64_t live_config_generation(struct live_config *live)
{
    return live->replacements;
}

const struct config *live_config_borrow(struct live_config *live)
{
    pthread_mutex_lock(&live->lock);
    struct config_version *version = live->current;
    version->holders++;
    pthread_mutex_unlock(&live->lock);
    return &version->config;
}

void live_config_return(const struct config **borrowed)
{
    release((struct config_version *)*borrowed);
    *borrowed = NULL;
}
