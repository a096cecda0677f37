/* Reads the YAML configuration file. docs/configuration.md describes its keys. */
#pragma once

#include "server/base/error.h"
#include "server/config/config.h"

/* Sets what the file states. After an error, which names the file, key and line, `config` is as it was. */
bool config_read(struct arena *arena, const char *path, struct config *config, struct error *error) MUST_USE;
