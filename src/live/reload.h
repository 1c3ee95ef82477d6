/* Loads the config file again when it changes, or on SIGHUP. A bad edit is logged, and changes nothing. */
#pragma once

#include "api/config.h"

struct reload;

/* `changed` borrows a config that differs from the one before it, the first being `current`. Borrows the source. */
struct reload *reload_create(struct config_source source, const struct config *current,
                             void (*changed)(const struct config *config, void *data), void *data);
void reload_destroy(struct reload *reload); /* Accepts NULL. */
