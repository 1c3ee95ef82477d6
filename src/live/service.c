#include "live/service.h"

#include "base/log.h"
#include "kube/lease.h"
#include "kube/timer.h"
#include "live/reload.h"
#include "live/server.h"
#include "live/usage_store.h"

#include <glib-unix.h>

#define DRAIN_US (3 * SECOND_US)   /* For the bindings that are decided, so that no gang is left half bound. */
#define LANDING_US (2 * SECOND_US) /* For the answers to requests under way. */
#define RELEASE_US (2 * SECOND_US)

enum { HTTP_UNAVAILABLE = 503, HOST_NAME_BYTES_MAX = 63 };

struct service {
    struct service_options options;
    struct config config;
    char *identity, *usage_name;
    struct kube_client *client;
    struct server *server;
    struct reload *reload;
    struct kube_lease *lease; /* NULL without an election. */
    struct scheduler *scheduler;
    bool needs_new_scheduler, stopping, timed_out;
};

static void serve(struct exchange *exchange, void *data)
{
    struct service *service = data;
    if (g_str_equal(exchange->path, "/metrics")) {
        exchange->content_type = METRICS_CONTENT_TYPE;
        scheduler_write_metrics(service->scheduler, exchange->body);
    } else if (g_str_equal(exchange->path, "/readyz") && !informers_are_current(service->scheduler->informers)) {
        g_autofree char *lagging = informers_describe_lag(service->scheduler->informers);
        exchange->code = HTTP_UNAVAILABLE;
        g_string_printf(exchange->body, "waiting for %s\n", lagging);
    } else if (g_str_equal(exchange->path, "/readyz") || g_str_equal(exchange->path, "/healthz")) {
        /* The loop that schedules gives this answer itself, so there is none while it is stuck. */
        g_string_assign(exchange->body, "ok\n");
    } else {
        exchange->code = HTTP_NOT_FOUND;
        g_string_assign(exchange->body, "the pages are /healthz, /readyz and /metrics\n");
    }
}

static bool may_write(void *data)
{
    const struct service *service = data;
    return !service->lease || kube_lease_is_held(service->lease);
}

static void renew_scheduler(struct service *service)
{
    scheduler_destroy(service->scheduler);
    service->scheduler = scheduler_create(service->client, &service->config, &service->options.scheduler);
    service->needs_new_scheduler = false;
    if (may_write(service) && !service->stopping)
        scheduler_activate(service->scheduler);
}

static void on_lease_change(enum kube_lease_change change, void *data)
{
    struct service *service = data;
    if (service->stopping && change != KUBE_LEASE_LOST)
        return;
    switch (change) {
    case KUBE_LEASE_WON:
    case KUBE_LEASE_REGAINED:
        log_info("leading as %s", service->identity);
        scheduler_activate(service->scheduler);
        break;
    case KUBE_LEASE_LAPSED:
        log_warning("the lease was not renewed in time; nothing is written until it is");
        scheduler_deactivate(service->scheduler);
        break;
    case KUBE_LEASE_LOST: /* What we had assumed and planned is void, so we begin as a new process would. */
        log_warning("lost the lease");
        renew_scheduler(service);
        break;
    }
}

static void on_config_changed(const struct config *config, void *data)
{
    struct service *service = data;
    config_clear(&service->config);
    service->config = *config;
    arena_retain(config->policy.arena);
    service->needs_new_scheduler |= !scheduler_reconfigure(service->scheduler, config);
}

static bool start_server(struct service *service, GError **error)
{
    const char *address = service->options.listen;
    if (!address)
        service->server = server_create(SERVICE_DEFAULT_ADDRESS, serve, service, NULL);
    if (!service->server)
        service->server = server_create(address ? address : "127.0.0.1:0", serve, service, error);
    return service->server;
}

static void join_election(struct service *service)
{
    const struct service_options *options = &service->options;
    struct kube_lease_options lease_options = {
        .namespace = options->lease_namespace,
        .name = options->lease_name,
        .identity = service->identity,
        .duration_us = options->lease_duration_us,
        .on_change = on_lease_change,
        .data = service,
    };
    service->lease = kube_lease_create(service->client, &lease_options);
    kube_client_guard_writes(service->client, may_write, service);
}

static bool start(struct service *service, GError **error)
{
    struct service_options *options = &service->options;
    if (!config_load(&service->config, options->config, error))
        return false;
    service->client = kube_client_create(options->kubeconfig, options->context, error);
    if (!service->client || !start_server(service, error))
        return false;
    if (!options->lease_namespace)
        options->lease_namespace = kube_client_config(service->client)->namespace;
    options->scheduler.usage_namespace = options->lease_namespace;
    options->scheduler.usage_name = service->usage_name = g_strconcat(options->lease_name, "-usage", NULL);
    g_autofree char *uuid = g_uuid_string_random();
    options->scheduler.instance = service->identity =
        g_strdup_printf("%.*s_%s", HOST_NAME_BYTES_MAX, g_get_host_name(), uuid);

    g_autofree char *names = g_strjoinv(", ", (char **)service->config.scheduler_names);
    log_info("Muster %s on %s, for pods with the scheduler name %s%s", MUSTER_VERSION,
             kube_client_config(service->client)->server, names,
             options->scheduler.dry_run ? "; this is a dry run, which writes nothing" : "");
    log_info("listening on %s", server_address(service->server));
    if (options->leader_elect && !options->scheduler.dry_run)
        join_election(service);
    service->reload = reload_create(options->config, &service->config, on_config_changed, service);
    renew_scheduler(service);
    return true;
}

static void on_timeout(void *data)
{
    ((struct service *)data)->timed_out = true;
}

static bool run_until(struct service *service, bool (*is_done)(const struct service *service), int64_t limit_us)
{
    struct timer *timer = timer_new(on_timeout, service);
    timer_set(timer, limit_us);
    for (service->timed_out = false; !is_done(service) && !service->timed_out;)
        g_main_context_iteration(NULL, true);
    timer_free(timer);
    return is_done(service);
}

static bool has_no_bindings(const struct service *service)
{
    return !kube_write_queue_length(service->scheduler->writes, KUBE_LANE_BINDINGS);
}

static bool has_no_requests(const struct service *service)
{
    return !kube_write_queue_in_flight(service->scheduler->writes);
}

static bool has_landed(const struct service *service)
{
    return has_no_requests(service) && !usage_store_is_busy(service->scheduler->usage_store);
}

static bool has_released_lease(const struct service *service)
{
    return kube_lease_is_released(service->lease);
}

/* Returns whether every request was answered. Status that is not yet written is left to whoever comes next. */
static bool wind_down(struct service *service)
{
    scheduler_deactivate(service->scheduler);
    run_until(service, has_no_bindings, DRAIN_US);
    kube_write_queue_close(service->scheduler->writes);
    usage_store_flush(service->scheduler->usage_store);
    run_until(service, has_landed, LANDING_US);
    return has_no_requests(service); /* A usage record that lands late does no harm. */
}

static gboolean on_stop_signal(gpointer data)
{
    ((struct service *)data)->stopping = true;
    return G_SOURCE_CONTINUE;
}

static void run(struct service *service)
{
    while (!service->stopping) {
        g_main_context_iteration(NULL, true);
        if (service->needs_new_scheduler) {
            wind_down(service);
            renew_scheduler(service);
        }
    }
    log_info("stopping");
    /* While a write of ours may still land, the lease is left to run out. */
    if (wind_down(service) && service->lease) {
        kube_lease_release(service->lease);
        run_until(service, has_released_lease, RELEASE_US);
    }
}

bool service_run(const struct service_options *options, GError **error)
{
    struct service service = {.options = *options};
    guint on_terminate = g_unix_signal_add(SIGTERM, on_stop_signal, &service);
    guint on_interrupt = g_unix_signal_add(SIGINT, on_stop_signal, &service);
    bool started = start(&service, error);
    if (started)
        run(&service);
    scheduler_destroy(service.scheduler);
    kube_lease_destroy(service.lease);
    reload_destroy(service.reload);
    server_destroy(service.server);
    kube_client_destroy(service.client);
    config_clear(&service.config);
    g_free(service.identity);
    g_free(service.usage_name);
    g_source_remove(on_terminate);
    g_source_remove(on_interrupt);
    return started;
}
