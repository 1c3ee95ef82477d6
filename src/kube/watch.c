#include "kube/watch.h"

#include "base/log.h"
#include "kube/pager.h"
#include "kube/timer.h"

#include <inttypes.h>
#include <string.h>

#define BACKOFF_FIRST_US (200 * MILLISECOND_US)
#define BACKOFF_MOST_US (10 * SECOND_US)
#define BRIEF_WATCH_US (900 * MILLISECOND_US) /* One that ends sooner with no event has failed. */
#define STEADY_WATCH_US (5 * SECOND_US)       /* One that lasted this long ends a run of failures. */
#define CATCH_UP_US (200 * MILLISECOND_US)    /* The quiet after which a resumed watch is taken to have caught up, */
#define CATCH_UP_MOST_US (2 * SECOND_US)      /* or in a cluster that is never quiet, the time. */

enum { OUTAGE_FAILURES = 2 };

struct kube_watch {
    struct kube_client *client;
    struct kube_watch_options options; /* Its strings are ours. */
    struct kube_watch_status status;
    struct kube_mirror *mirror;
    struct kube_pager *pager;
    struct kube_request *stream;
    struct timer *retry_timer, *catch_up_timer;
    bool needs_list, missed_events, stream_has_events, failure_logged;
    uint32_t failures_in_row;
    int64_t opened_at_us; /* Of the stream; 0 until the server answers. */
};

static void set_current(struct kube_watch *watch, bool current)
{
    watch->status.current = current;
    watch->options.on_status(watch->options.changes.data);
}

static void stop_requests(struct kube_watch *watch)
{
    g_clear_pointer(&watch->pager, kube_pager_cancel);
    g_clear_pointer(&watch->stream, kube_request_cancel);
    timer_stop(watch->catch_up_timer);
}

static void fail(struct kube_watch *watch, const char *verb, const struct kube_response *response)
{
    stop_requests(watch);
    if (watch->opened_at_us && g_get_monotonic_time() - watch->opened_at_us > STEADY_WATCH_US)
        watch->failures_in_row = 0;
    watch->opened_at_us = 0;
    watch->missed_events = true;
    /* After a lost connection or throttling, the last version seen is still a good place to resume. */
    watch->needs_list |= !kube_may_retry(response) || response->code == HTTP_SERVER_ERROR;
    /* A server that was away may be back from a backup, and answers a watch from its future with silence. */
    watch->needs_list |= response->code == HTTP_NO_ANSWER && watch->failures_in_row >= OUTAGE_FAILURES;
    if (response->code == HTTP_GONE) {
        log_info("listing %s again: %s", watch->options.name, response->message);
    } else if (!watch->options.on_failure || !watch->options.on_failure(response, watch->options.changes.data)) {
        g_autofree char *action = g_strdup_printf("%s %s", verb, watch->options.name);
        kube_log_failure(watch->client, action, response);
        watch->failure_logged = true;
    }
    int64_t wait_us = backoff_us(++watch->failures_in_row, BACKOFF_FIRST_US, BACKOFF_MOST_US);
    timer_set(watch->retry_timer, MAX(wait_us, response->retry_after_us));
    set_current(watch, false);
}

static void on_caught_up(void *data)
{
    struct kube_watch *watch = data;
    if (watch->failure_logged)
        log_info("watching %s again", watch->options.name);
    watch->missed_events = watch->failure_logged = false;
    set_current(watch, true);
}

static void on_stream_data(GString *received, void *data)
{
    struct kube_watch *watch = data;
    int64_t now_us = g_get_monotonic_time();
    if (!watch->opened_at_us)
        watch->opened_at_us = now_us;
    watch->stream_has_events |= received->len > 0;

    g_autoptr(GError) error = NULL;
    int code = kube_mirror_read_events(watch->mirror, received, &error);
    if (code)
        fail(watch, "watch", &(struct kube_response){.code = code, .message = error->message});
    else if (watch->missed_events && now_us - watch->opened_at_us < CATCH_UP_MOST_US)
        timer_set(watch->catch_up_timer, CATCH_UP_US);
    else if (!watch->status.current)
        timer_set(watch->catch_up_timer, 0);
}

static void open_stream(struct kube_watch *watch);

static void on_stream_done(const struct kube_response *response, void *data)
{
    struct kube_watch *watch = data;
    watch->stream = NULL;
    if (!kube_succeeded(response)) {
        fail(watch, "watch", response);
    } else if (!watch->stream_has_events && g_get_monotonic_time() - watch->opened_at_us < BRIEF_WATCH_US) {
        fail(watch, "watch", &(struct kube_response){.code = HTTP_SERVER_ERROR, .message = "it ended at once"});
    } else {
        watch->failures_in_row = 0;
        open_stream(watch);
    }
}

static void open_stream(struct kube_watch *watch)
{
    /* Spread out, so that the watches are not all renewed at one moment. */
    int64_t timeout_us = (int64_t)((double)watch->options.timeout_us * g_random_double_range(0.5, 0.75));
    g_autoptr(GString) path = g_string_new(watch->options.path);
    g_string_append_printf(path, "%cwatch=true&allowWatchBookmarks=true&timeoutSeconds=%" PRId64 "&resourceVersion=",
                           strchr(path->str, '?') ? '&' : '?', MAX(timeout_us / SECOND_US, 1));
    g_string_append_uri_escaped(path, kube_mirror_version(watch->mirror), NULL, false);
    struct kube_call call = {
        .channel = KUBE_CHANNEL_STREAMS,
        .path = path->str,
        .timeout_us = watch->options.timeout_us,
        .on_data = on_stream_data,
        .on_done = on_stream_done,
        .data = watch,
    };
    watch->opened_at_us = 0;
    watch->stream_has_events = false;
    watch->stream = kube_request_start(watch->client, &call);
}

static void on_item(struct json item, void *data)
{
    kube_mirror_put(((struct kube_watch *)data)->mirror, item);
}

static void on_list_done(const struct kube_response *response, void *data)
{
    struct kube_watch *watch = data;
    watch->pager = NULL;
    if (!kube_succeeded(response)) {
        fail(watch, "list", response);
        return;
    }
    kube_mirror_end_list(watch->mirror, json_string(json_path(response->body, "metadata.resourceVersion")));
    watch->needs_list = watch->missed_events = false;
    watch->status.relists += watch->status.listed;
    watch->status.listed = true;
    if (!watch->options.list_only)
        open_stream(watch);
    set_current(watch, watch->options.list_only);
}

static void resume(void *data)
{
    struct kube_watch *watch = data;
    if (!watch->needs_list) {
        open_stream(watch);
        return;
    }
    kube_mirror_begin_list(watch->mirror);
    struct kube_pager_hooks hooks = {on_item, on_list_done, watch};
    watch->pager = kube_pager_start(watch->client, watch->options.path, &hooks);
}

void kube_watch_relist(struct kube_watch *watch, const char *path)
{
    if (path) {
        g_free((char *)watch->options.path);
        watch->options.path = g_strdup(path);
    }
    stop_requests(watch);
    watch->needs_list = true;
    watch->status.current = false;
    timer_set(watch->retry_timer, 0);
}

struct kube_watch *kube_watch_create(struct kube_client *client, const struct kube_watch_options *options)
{
    struct kube_watch *watch = g_new0(struct kube_watch, 1);
    watch->client = client;
    watch->options = *options;
    watch->options.path = NULL;
    watch->options.name = g_strdup(options->name);
    watch->mirror = kube_mirror_create(&options->changes);
    watch->retry_timer = timer_new(resume, watch);
    watch->catch_up_timer = timer_new(on_caught_up, watch);
    kube_watch_relist(watch, options->path);
    return watch;
}

void kube_watch_destroy(struct kube_watch *watch)
{
    if (!watch)
        return;
    stop_requests(watch);
    timer_free(watch->retry_timer);
    timer_free(watch->catch_up_timer);
    kube_mirror_destroy(watch->mirror);
    g_free((char *)watch->options.path);
    g_free((char *)watch->options.name);
    g_free(watch);
}

const struct kube_watch_status *kube_watch_status(const struct kube_watch *watch)
{
    return &watch->status;
}

struct kube_mirror *kube_watch_mirror(struct kube_watch *watch)
{
    return watch->mirror;
}
