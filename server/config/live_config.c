#include "server/config/live_config.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

struct edition {
    struct config config; /* first, so that a borrowed one leads back here */
    struct arena arena;
    atomic_size_t holders;
};

struct live_config {
    pthread_mutex_t lock; /* keeps `current` alive until a borrower is counted */
    struct edition *current;
    _Atomic uint64_t replacements;
};

static void let_go(struct edition *edition)
{
    if (edition && atomic_fetch_sub(&edition->holders, 1) == 1) {
        arena_free(&edition->arena);
        free(edition);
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
        let_go(live->current);
    free(live);
}

bool live_config_replace(struct live_config *live, const struct config *config, struct arena *arena)
{
    struct edition *edition = malloc(sizeof *edition);
    if (!edition)
        return false;
    *edition = (struct edition){*config, *arena, 1};
    *arena = (struct arena){0};
    pthread_mutex_lock(&live->lock);
    struct edition *replaced = live->current;
    live->current = edition;
    pthread_mutex_unlock(&live->lock);
    live->replacements++;
    let_go(replaced);
    return true;
}

uint64_t live_config_edition(struct live_config *live)
{
    return live->replacements;
}

const struct config *live_config_borrow(struct live_config *live)
{
    pthread_mutex_lock(&live->lock);
    struct edition *edition = live->current;
    edition->holders++;
    pthread_mutex_unlock(&live->lock);
    return &edition->config;
}

void live_config_return(const struct config **borrowed)
{
    let_go((struct edition *)*borrowed);
    *borrowed = NULL;
}
