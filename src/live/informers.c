#include "live/informers.h"

#include "base/error.h"
#include "base/log.h"
#include "kube/discovery.h"
#include "kube/timer.h"
#include "kube/watch.h"

struct kind_source {
    struct informers *informers;
    const struct api_kind *kind;
    struct api_served served;
    struct kube_watch *watch;
    bool discovered, forbidden;
    bool dispensed; /* It was forbidden before its first list, which is still being asked for. */
};

struct informers {
    struct kube_client *client;
    struct informers_options options;
    struct kube_discovery *discovery;
    struct kind_source sources[API_KIND_COUNT];
    struct timer *review_timer;
    bool list_only, complete, current;
    bool awaited; /* Failures go to `failure`, and not to the log. */
    char *failure;
    struct informers_counts counts;
};

/* Without the claims or the taints, a device that is taken would seem free. So the slices are then left unread. */
static bool is_withheld(const struct kind_source *source)
{
    if (source->kind->object_kind != OBJECT_RESOURCE_SLICE)
        return false;
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        const struct kind_source *other = &source->informers->sources[i];
        if (other != source && other->kind->of_devices && other->dispensed)
            return true;
    }
    return false;
}

/* What was read through a watch that has broken may be out of date, and any decision may rest on it. An API that is
 * installed later stops nothing until it has been listed: only the pods that need it wait. That does not
 * hold for the kinds of devices, since a part of them would mislead. */
static bool is_lagging(const struct kind_source *source)
{
    if (source->forbidden || source->dispensed)
        return false;
    if (!source->watch)
        return !source->discovered;
    if (source->kind->of_devices)
        return !kube_watch_status(source->watch)->current || is_withheld(source);
    const struct kube_watch_status *status = kube_watch_status(source->watch);
    return !status->current && (status->listed || !source->informers->complete);
}

static void update_current(struct informers *informers)
{
    bool current = true;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        current &= !is_lagging(&informers->sources[i]);
    informers->complete |= current;
    if (current == informers->current)
        return;
    informers->current = current;
    if (informers->options.on_current)
        informers->options.on_current(current, informers->options.data);
}

static void on_put(const struct kube_identity *identity G_GNUC_UNUSED, struct json value, void *data)
{
    const struct kind_source *source = data;
    source->informers->counts.changes++;
    source->informers->options.on_put(source->kind, value, source->informers->options.data);
}

static void on_delete(const struct kube_identity *identity, void *data)
{
    const struct kind_source *source = data;
    const struct informers_options *options = &source->informers->options;
    struct object *header =
        object_create(sizeof *header, source->kind->object_kind, identity->namespace, identity->name);
    header->uid = arena_string(header->arena, identity->uid);
    header->dialect = source->kind->dialect;
    source->informers->counts.changes++;
    if (options->on_delete)
        options->on_delete(source->kind, header, options->data);
    object_release(header);
}

/* Returns whether the failure is dealt with, so that it need not be logged. */
static bool note_failure(struct informers *informers, const char *what, const struct kube_response *failure)
{
    if (informers->awaited && !informers->failure && !failure->retry_after_us)
        informers->failure = g_strdup_printf("cannot read %s: %s", what, failure->message);
    return informers->awaited;
}

static bool on_watch_failure(const struct kube_response *failure, void *data)
{
    struct kind_source *source = data;
    struct informers *informers = source->informers;
    bool is_dispensable = source->kind->dispensable && !(source->kind->of_devices && informers->options.on_forbidden);
    if (failure->code == HTTP_FORBIDDEN && is_dispensable && !kube_watch_status(source->watch)->listed) {
        if (!source->dispensed)
            log_warning("%s are left out of account until they can be read: %s", source->kind->resource,
                        failure->message);
        source->dispensed = true;
        timer_set(informers->review_timer, 0);
        return true;
    }
    informers->counts.failures++;
    if (failure->code == HTTP_FORBIDDEN && informers->options.on_forbidden) {
        source->forbidden = true;
        informers->options.on_forbidden(source->kind, failure->message, informers->options.data);
        timer_set(informers->review_timer, 0);
        return true;
    }
    if (failure->code == HTTP_NOT_FOUND && !source->kind->required) {
        informers_rediscover(informers, source->kind);
        return informers->awaited;
    }
    return note_failure(informers, source->kind->resource, failure);
}

static void on_watch_status(void *data)
{
    struct kind_source *source = data;
    if (source->dispensed && kube_watch_status(source->watch)->listed) {
        log_info("%s may now be read", source->kind->resource);
        source->dispensed = false;
        timer_set(source->informers->review_timer, 0);
    }
    update_current(source->informers);
}

static char *describe(const struct api_kind *kind)
{
    return g_strconcat(kind->resource, *kind->group ? "." : "", kind->group, NULL);
}

static void follow(struct kind_source *source, const char *version)
{
    struct informers *informers = source->informers;
    const struct api_kind *kind = source->kind;
    g_autofree char *name = describe(kind);
    if (informers->complete && !source->forbidden && !is_withheld(source))
        log_info("%s is %s%s", name, version ? "now served as " : "no longer served", version ? version : "");
    source->served = (struct api_served){.version = version};
    if (!version) {
        if (!source->forbidden) {
            kube_mirror_begin_list(kube_watch_mirror(source->watch));
            kube_mirror_end_list(kube_watch_mirror(source->watch), "");
        }
        source->dispensed = false;
        informers->counts.relists += kube_watch_status(source->watch)->relists;
        g_clear_pointer(&source->watch, kube_watch_destroy);
        return;
    }
    g_autofree char *path = api_path(kind, version, kind->namespaced ? informers->options.namespace : NULL, NULL);
    if (source->watch) {
        kube_watch_relist(source->watch, path);
        return;
    }
    struct kube_watch_options options = {
        .path = path,
        .name = name,
        .timeout_us = informers->options.watch_timeout_us,
        .list_only = informers->list_only,
        .changes = {on_put, on_delete, source},
        .on_status = on_watch_status,
        .on_failure = on_watch_failure,
    };
    source->watch = kube_watch_create(informers->client, &options);
}

static enum kube_presence presence(struct kind_source *source, const char *version, const char *subresource)
{
    g_autofree char *group_version = api_version(source->kind, version);
    g_autofree char *resource = g_strconcat(source->kind->resource, subresource, NULL);
    return kube_discovery_find(source->informers->discovery, group_version, resource);
}

static void review_source(struct kind_source *source)
{
    const char *version = source->kind->required ? source->kind->versions[0] : NULL;
    for (const char *const *candidate = source->kind->versions; !version && *candidate; candidate++) {
        enum kube_presence found = presence(source, *candidate, "");
        if (found == KUBE_PRESENCE_UNKNOWN)
            return;
        version = found == KUBE_SERVED ? *candidate : NULL;
    }
    source->discovered = true;
    version = source->forbidden || is_withheld(source) ? NULL : version;
    if (version != source->served.version)
        follow(source, version);
    if (version && !source->kind->required)
        source->served.status_subresource = presence(source, version, "/status") == KUBE_SERVED;
}

static void review(void *data)
{
    struct informers *informers = data;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        review_source(&informers->sources[i]);
    update_current(informers);
}

static void on_discovery(const struct kube_response *failure, void *data)
{
    struct informers *informers = data;
    if (!failure)
        review(informers);
    else if (!note_failure(informers, "the server's list of APIs", failure))
        kube_log_failure(informers->client, "discover the server's APIs", failure);
}

struct informers *informers_create(struct kube_client *client, const struct informers_options *options)
{
    struct informers *informers = g_new0(struct informers, 1);
    informers->client = client;
    informers->options = *options;
    informers->options.namespace = g_strdup(options->namespace);
    if (!options->watch_timeout_us)
        informers->options.watch_timeout_us = INFORMERS_WATCH_TIMEOUT_S * SECOND_US;
    if (!options->discovery_interval_us)
        informers->options.discovery_interval_us = INFORMERS_DISCOVERY_INTERVAL_S * SECOND_US;
    informers->discovery =
        kube_discovery_create(client, informers->options.discovery_interval_us, on_discovery, informers);
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        informers->sources[i] = (struct kind_source){.informers = informers, .kind = api_kind_at(i)};
    informers->review_timer = timer_new(review, informers);
    timer_set(informers->review_timer, 0);
    return informers;
}

void informers_destroy(struct informers *informers)
{
    if (!informers)
        return;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        kube_watch_destroy(informers->sources[i].watch);
    kube_discovery_destroy(informers->discovery);
    timer_free(informers->review_timer);
    g_free((char *)informers->options.namespace);
    g_free(informers->failure);
    g_free(informers);
}

bool informers_await(struct informers *informers, GError **error)
{
    g_clear_pointer(&informers->failure, g_free);
    informers->awaited = true;
    while (!informers->current && !informers->failure)
        g_main_context_iteration(NULL, true);
    informers->awaited = false;
    return !informers->failure || error_set(error, "%s", informers->failure);
}

bool informers_load(struct kube_client *client, const struct informers_options *options, GError **error)
{
    g_autoptr(owned_informers) informers = informers_create(client, options);
    informers->list_only = true;
    return informers_await(informers, error);
}

bool informers_are_current(const struct informers *informers)
{
    return informers->current;
}

char *informers_describe_lag(const struct informers *informers)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        g_autofree char *name = describe(api_kind_at(i));
        if (is_lagging(&informers->sources[i]))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    return g_string_free(names, false);
}

const char *informers_lack_of_devices(const struct informers *informers)
{
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        const struct kind_source *source = &informers->sources[i];
        if (source->kind->of_devices && source->dispensed)
            return "Muster's role may not list and watch the kinds of resource.k8s.io";
        if (source->kind->object_kind == OBJECT_RESOURCE_CLAIM && source->discovered && !source->served.version)
            return "this cluster does not serve resource.k8s.io/v1";
    }
    return NULL;
}

void informers_relist(struct informers *informers, const struct api_kind *kind)
{
    struct kube_watch *watch = informers->sources[api_kind_index(kind)].watch;
    if (watch)
        kube_watch_relist(watch, NULL);
    update_current(informers);
}

struct api_served *informers_served(struct informers *informers, const struct api_kind *kind)
{
    return &informers->sources[api_kind_index(kind)].served;
}

void informers_rediscover(struct informers *informers, const struct api_kind *kind)
{
    for (const char *const *version = kind->versions; *version; version++) {
        g_autofree char *group_version = api_version(kind, *version);
        kube_discovery_refresh(informers->discovery, group_version);
    }
}

bool informers_find(struct informers *informers, const struct api_kind *kind, const char *namespace, const char *name,
                    struct kube_identity *identity)
{
    struct kube_watch *watch = informers->sources[api_kind_index(kind)].watch;
    return watch && kube_mirror_find(kube_watch_mirror(watch), namespace, name, identity);
}

struct informers_counts informers_counts(const struct informers *informers)
{
    struct informers_counts counts = informers->counts;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        counts.relists += informers->sources[i].watch ? kube_watch_status(informers->sources[i].watch)->relists : 0;
    return counts;
}
