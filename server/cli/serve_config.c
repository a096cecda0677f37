#include "server/cli/serve_config.h"

#include <errno.h>
#include <sys/stat.h>

enum { MEMORY_LIMIT = 64 << 20 };

struct config_reload {
    const struct arguments *arguments;
    struct arena arena;
    struct config config;
    struct error *error;
    bool ok;
};

static void read_config(void *context)
{
    struct config_reload *loaded = context;
    loaded->ok = command_configure(&loaded->arena, loaded->arguments, &loaded->config, loaded->error);
}

static bool load(struct serve_config *config, bool running, struct error *error)
{
    const char *path = config->reload.paths[0];
    struct config_reload loaded = {config->arguments, {.limit = MEMORY_LIMIT}, .error = error};
    bool ok = arena_attempt(&loaded.arena, read_config, &loaded)
                  ? loaded.ok
                  : error_set(error, "%s is too large for the memory allowed", path);
    if (ok && running && reload_is_torn(&config->reload))
        ok = error_set(error, "%s changed while it was read", path);
    if (ok && !live_config_replace(config->live, &loaded.config, &loaded.arena))
        ok = error_set(error, "out of memory");
    arena_free(&loaded.arena);
    if (!ok)
        return false;
    log_configure(loaded.config.log_level, true);
    if (!running)
        config->election = loaded.config.election;
    if (memcmp(&config->election, &loaded.config.election, sizeof config->election) != 0)
        log_write(LOG_WARNING, "%s: the change to leaderElection takes effect at the next start", path);
    return true;
}

/* `command > FILE` leaves it empty for a while, which must not switch a server to the defaults. */
static bool load_again(void *context, struct error *error)
{
    struct serve_config *config = context;
    const char *path = config->reload.paths[0];
    struct stat file;
    if (stat(path, &file) != 0)
        return error_set(error, "%s: %s", path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return error_set(error, "%s is not a regular file", path);
    if (file.st_size == 0)
        return error_set(error, "%s is empty: write {} for the defaults", path);
    return load(config, true, error);
}

bool serve_config_open(struct serve_config *config, const struct invocation *invocation, struct error *error)
{
    config->arguments = &invocation->arguments;
    config->live = live_config_new();
    if (!config->live || !live_config_replace(config->live, &invocation->config, &(struct arena){0}))
        return error_set(error, "out of memory");
    const char *path = flag_text(config->arguments, FLAG_CONFIG);
    struct stat file;
    if (!path || text_equal(path, "-") || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return true; /* a pipe can be read only once */
    config->reload = (struct reload){"configuration", {path}, load_again, .context = config};
    reload_begin(&config->reload);
    return load(config, false, error); /* it may have changed since the command line was read */
}
