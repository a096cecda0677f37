/* The configuration of `berth serve`, which follows its file. */
#pragma once

#include "server/base/reload.h"
#include "server/cli/command.h"
#include "server/config/live_config.h"

/* Start with all zeroes, do not copy it, and free `live` at the end. */
struct serve_config {
    struct live_config *live;
    struct reload reload;
    const struct arguments *arguments;
    struct election_timing election; /* as at the start */
};

bool serve_config_open(struct serve_config *config, const struct invocation *invocation,
                       struct error *error) MUST_USE;
