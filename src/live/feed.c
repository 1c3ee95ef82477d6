#include "live/feed.h"

#include "base/error.h"
#include "base/log.h"
#include "kube/discovery.h"
#include "kube/timer.h"
#include "kube/watch.h"

struct kind_source {
    struct feed *feed;
    const struct api_kind *kind;
    struct api_served served;
    struct kube_watch *watch;
    bool discovered, forbidden;
};

struct feed {
    struct kube_client *client;
    struct feed_options options;
    struct kube_discovery *discovery;
    struct kind_source sources[API_KIND_COUNT];
    struct timer *review_timer;
    bool list_only, complete, current;
    bool awaited; /* Failures go to `failure`, and not to the log. */
    char *failure;
    struct feed_counts counts;
};

/* What was read through a watch that has broken may be out of date, and any decision may rest on it. An API that is
 * installed later stops nothing until it has been listed: only the pods that need it wait. */
static bool is_lagging(const struct kind_source *source)
{
    if (source->forbidden)
        return false;
    if (!source->watch)
        return !source->discovered;
    const struct kube_watch_status *status = kube_watch_status(source->watch);
    return !status->current && (status->listed || !source->feed->complete);
}

static void update_current(struct feed *feed)
{
    bool current = true;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        current &= !is_lagging(&feed->sources[i]);
    feed->complete |= current;
    if (current == feed->current)
        return;
    feed->current = current;
    if (feed->options.on_current)
        feed->options.on_current(current, feed->options.data);
}

static void on_put(const struct kube_identity *identity G_GNUC_UNUSED, struct json value, void *data)
{
    const struct kind_source *source = data;
    source->feed->counts.changes++;
    source->feed->options.on_put(source->kind, value, source->feed->options.data);
}

static void on_delete(const struct kube_identity *identity, void *data)
{
    const struct kind_source *source = data;
    const struct feed_options *options = &source->feed->options;
    struct object *header =
        object_create(sizeof *header, source->kind->object_kind, identity->namespace, identity->name);
    header->uid = arena_string(header->arena, identity->uid);
    header->dialect = source->kind->dialect;
    source->feed->counts.changes++;
    if (options->on_delete)
        options->on_delete(source->kind, header, options->data);
    object_release(header);
}

/* Returns whether the failure is dealt with, so that it need not be logged. */
static bool note_failure(struct feed *feed, const char *what, const struct kube_response *failure)
{
    if (feed->awaited && !feed->failure && !failure->retry_after_us)
        feed->failure = g_strdup_printf("cannot read %s: %s", what, failure->message);
    return feed->awaited;
}

static bool on_watch_failure(const struct kube_response *failure, void *data)
{
    struct kind_source *source = data;
    struct feed *feed = source->feed;
    feed->counts.failures++;
    if (failure->code == HTTP_FORBIDDEN && feed->options.on_forbidden) {
        source->forbidden = true;
        feed->options.on_forbidden(source->kind, failure->message, feed->options.data);
        timer_set(feed->review_timer, 0);
        return true;
    }
    if (failure->code == HTTP_NOT_FOUND && !source->kind->required) {
        feed_rediscover(feed, source->kind);
        return feed->awaited;
    }
    return note_failure(feed, source->kind->resource, failure);
}

static void on_watch_status(void *data)
{
    update_current(((struct kind_source *)data)->feed);
}

static char *describe(const struct api_kind *kind)
{
    return g_strconcat(kind->resource, *kind->group ? "." : "", kind->group, NULL);
}

static void follow(struct kind_source *source, const char *version)
{
    struct feed *feed = source->feed;
    const struct api_kind *kind = source->kind;
    g_autofree char *name = describe(kind);
    if (feed->complete && !source->forbidden)
        log_info("%s is %s%s", name, version ? "now served as " : "no longer served", version ? version : "");
    source->served = (struct api_served){.version = version};
    if (!version) {
        if (!source->forbidden) {
            kube_mirror_begin_list(kube_watch_mirror(source->watch));
            kube_mirror_end_list(kube_watch_mirror(source->watch), "");
        }
        feed->counts.relists += kube_watch_status(source->watch)->relists;
        g_clear_pointer(&source->watch, kube_watch_destroy);
        return;
    }
    g_autofree char *path = api_path(kind, version, kind->namespaced ? feed->options.namespace : NULL, NULL);
    if (source->watch) {
        kube_watch_relist(source->watch, path);
        return;
    }
    struct kube_watch_options options = {
        .path = path,
        .name = name,
        .timeout_us = feed->options.watch_timeout_us,
        .list_only = feed->list_only,
        .changes = {on_put, on_delete, source},
        .on_status = on_watch_status,
        .on_failure = on_watch_failure,
    };
    source->watch = kube_watch_create(feed->client, &options);
}

static enum kube_presence presence(struct kind_source *source, const char *version, const char *subresource)
{
    g_autofree char *group_version = api_version(source->kind, version);
    g_autofree char *resource = g_strconcat(source->kind->resource, subresource, NULL);
    return kube_discovery_find(source->feed->discovery, group_version, resource);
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
    version = source->forbidden ? NULL : version;
    if (version != source->served.version)
        follow(source, version);
    if (version && !source->kind->required)
        source->served.status_subresource = presence(source, version, "/status") == KUBE_SERVED;
}

static void review(void *data)
{
    struct feed *feed = data;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        review_source(&feed->sources[i]);
    update_current(feed);
}

static void on_discovery(const struct kube_response *failure, void *data)
{
    struct feed *feed = data;
    if (!failure)
        review(feed);
    else if (!note_failure(feed, "the server's list of APIs", failure))
        kube_log_failure(feed->client, "discover the server's APIs", failure);
}

struct feed *feed_create(struct kube_client *client, const struct feed_options *options)
{
    struct feed *feed = g_new0(struct feed, 1);
    feed->client = client;
    feed->options = *options;
    feed->options.namespace = g_strdup(options->namespace);
    if (!options->watch_timeout_us)
        feed->options.watch_timeout_us = FEED_WATCH_TIMEOUT_S * SECOND_US;
    if (!options->discovery_interval_us)
        feed->options.discovery_interval_us = FEED_DISCOVERY_INTERVAL_S * SECOND_US;
    feed->discovery = kube_discovery_create(client, feed->options.discovery_interval_us, on_discovery, feed);
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        feed->sources[i] = (struct kind_source){.feed = feed, .kind = api_kind_at(i)};
    feed->review_timer = timer_new(review, feed);
    timer_set(feed->review_timer, 0);
    return feed;
}

void feed_destroy(struct feed *feed)
{
    if (!feed)
        return;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        kube_watch_destroy(feed->sources[i].watch);
    kube_discovery_destroy(feed->discovery);
    timer_free(feed->review_timer);
    g_free((char *)feed->options.namespace);
    g_free(feed->failure);
    g_free(feed);
}

bool feed_await(struct feed *feed, GError **error)
{
    g_clear_pointer(&feed->failure, g_free);
    feed->awaited = true;
    while (!feed->current && !feed->failure)
        g_main_context_iteration(NULL, true);
    feed->awaited = false;
    return !feed->failure || error_set(error, "%s", feed->failure);
}

bool feed_load(struct kube_client *client, const struct feed_options *options, GError **error)
{
    g_autoptr(owned_feed) feed = feed_create(client, options);
    feed->list_only = true;
    return feed_await(feed, error);
}

bool feed_is_current(const struct feed *feed)
{
    return feed->current;
}

char *feed_describe_lag(const struct feed *feed)
{
    GString *names = g_string_new(NULL);
    for (size_t i = 0; i < API_KIND_COUNT; i++) {
        g_autofree char *name = describe(api_kind_at(i));
        if (is_lagging(&feed->sources[i]))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    return g_string_free(names, false);
}

void feed_relist(struct feed *feed, const struct api_kind *kind)
{
    struct kube_watch *watch = feed->sources[api_kind_index(kind)].watch;
    if (watch)
        kube_watch_relist(watch, NULL);
    update_current(feed);
}

struct api_served *feed_served(struct feed *feed, const struct api_kind *kind)
{
    return &feed->sources[api_kind_index(kind)].served;
}

void feed_rediscover(struct feed *feed, const struct api_kind *kind)
{
    for (const char *const *version = kind->versions; *version; version++) {
        g_autofree char *group_version = api_version(kind, *version);
        kube_discovery_refresh(feed->discovery, group_version);
    }
}

bool feed_find(struct feed *feed, const struct api_kind *kind, const char *namespace, const char *name,
               struct kube_identity *identity)
{
    struct kube_watch *watch = feed->sources[api_kind_index(kind)].watch;
    return watch && kube_mirror_find(kube_watch_mirror(watch), namespace, name, identity);
}

struct feed_counts feed_counts(const struct feed *feed)
{
    struct feed_counts counts = feed->counts;
    for (size_t i = 0; i < API_KIND_COUNT; i++)
        counts.relists += feed->sources[i].watch ? kube_watch_status(feed->sources[i].watch)->relists : 0;
    return counts;
}
