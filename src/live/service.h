/* The long-running process around a scheduler: leadership, probes and metrics, config changes and a clean exit. */
#pragma once

#include "live/scheduler.h"

#define SERVICE_DEFAULT_ADDRESS "127.0.0.1:8080"

struct service_options {
    struct config_source config;
    const char *kubeconfig, *context;
    const char *listen; /* NULL for the default address, or if that is taken, a free port on loopback. */
    bool leader_elect;
    const char *lease_namespace; /* NULL for the client's. */
    const char *lease_name;
    int64_t lease_duration_us;
    struct scheduler_options scheduler; /* Without an instance. */
};

/* Returns after SIGTERM or SIGINT. It fails only at the start: later trouble is logged and outlasted. */
bool service_run(const struct service_options *options, GError **error);
