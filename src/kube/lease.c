#include "kube/lease.h"

#include "base/log.h"
#include "kube/timer.h"
#include "kube/watch.h"
#include "json/writer.h"

#include <time.h>

#define LEASE_API "coordination.k8s.io/v1"

enum { DURATION_MAX_S = 24 * 3600, WATCH_TIMEOUT_DURATIONS = 4 };

struct kube_lease {
    struct kube_client *client;
    struct kube_lease_options options; /* Its strings are ours. */
    struct kube_watch *watch;          /* Only while we stand by. */
    struct kube_request *request;
    struct timer *attempt_timer, *lapse_timer;

    struct json_parser *parser;
    struct json record;   /* As last seen; absent if there is none. */
    bool record_is_fresh; /* Good for a write without reading it first. */
    int64_t record_seen_us;

    bool leading, lapsed, releasing, released;
    int64_t sent_at_us, valid_until_us;
    int64_t transitions; /* While we lead. */
};

/* Unlike the monotonic clock, this one runs on while the machine is suspended. */
static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

static int64_t retry_period_us(const struct kube_lease *lease)
{
    return lease->options.duration_us * 2 / 15;
}

static int64_t renew_deadline_us(const struct kube_lease *lease)
{
    return lease->options.duration_us * 2 / 3;
}

static const char *holder_of(struct json record)
{
    return json_string_or(json_path(record, "spec.holderIdentity"), "");
}

static bool names_us(const struct kube_lease *lease)
{
    return g_str_equal(holder_of(lease->record), lease->options.identity);
}

static int64_t transitions_of(struct json record)
{
    return CLAMP(json_integer_or(json_path(record, "spec.leaseTransitions"), 0), 0, INT32_MAX - 1);
}

static void announce(struct kube_lease *lease, enum kube_lease_change change)
{
    if (!lease->releasing)
        lease->options.on_change(change, lease->options.data);
}

static void remember(struct kube_lease *lease, struct json record)
{
    g_autoptr(GString) before = g_string_new(NULL), after = g_string_new(NULL);
    json_append(before, json_get(lease->record, "spec"));
    json_append(after, json_get(record, "spec"));
    if (!g_string_equal(before, after))
        lease->record_seen_us = now_us();
    const char *holder = holder_of(record);
    if (*holder && !g_str_equal(holder, holder_of(lease->record)) && !g_str_equal(holder, lease->options.identity))
        log_info("standing by: the lease %s/%s is held by %s", lease->options.namespace, lease->options.name, holder);
    json_append(g_string_truncate(after, 0), record);
    json_parse(lease->parser, after->str, after->len, &lease->record, NULL);
}

/* How long until the holder on record may be replaced. */
static int64_t time_left_us(const struct kube_lease *lease)
{
    if (!*holder_of(lease->record) || names_us(lease))
        return 0;
    int64_t duration_s = json_integer_or(json_path(lease->record, "spec.leaseDurationSeconds"), 0);
    return lease->record_seen_us + CLAMP(duration_s, 0, DURATION_MAX_S) * SECOND_US - now_us();
}

/* The watch only says when to look: every decision rests on a read and a conditional write. */
static void on_lease_seen(const struct kube_identity *identity G_GNUC_UNUSED, struct json record, void *data)
{
    struct kube_lease *lease = data;
    remember(lease, record);
    timer_set(lease->attempt_timer, time_left_us(lease));
}

static void on_lease_deleted(const struct kube_identity *identity G_GNUC_UNUSED, void *data)
{
    struct kube_lease *lease = data;
    timer_hasten(lease->attempt_timer, time_left_us(lease));
}

static void on_watch_status(void *data)
{
    struct kube_lease *lease = data;
    if (!kube_watch_status(lease->watch)->current)
        timer_hasten(lease->attempt_timer, retry_period_us(lease));
}

static void stand_by(struct kube_lease *lease)
{
    if (!lease->watch) {
        g_autofree char *collection = kube_path(LEASE_API, "leases", lease->options.namespace, NULL, NULL);
        g_autofree char *name = g_uri_escape_string(lease->options.name, NULL, false);
        g_autofree char *path = g_strconcat(collection, "?fieldSelector=metadata.name%3D", name, NULL);
        struct kube_watch_options options = {
            .path = path,
            .name = "the lease",
            .timeout_us = lease->options.duration_us * WATCH_TIMEOUT_DURATIONS,
            .changes = {on_lease_seen, on_lease_deleted, lease},
            .on_status = on_watch_status,
        };
        lease->watch = kube_watch_create(lease->client, &options);
    }
    timer_set(lease->attempt_timer, time_left_us(lease));
    on_watch_status(lease);
}

static void write_spec(const struct kube_lease *lease, struct json_writer *writer)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_utc();
    g_autofree char *time = g_date_time_format(now, "%FT%T.%fZ");
    bool takes_over = json_present(lease->record) && !names_us(lease);
    json_begin_object(writer, "spec");
    json_write_string(writer, "holderIdentity", lease->releasing ? "" : lease->options.identity);
    json_write_integer(writer, "leaseDurationSeconds", lease->releasing ? 1 : lease->options.duration_us / SECOND_US);
    json_write_string(writer, "acquireTime",
                      takes_over ? time : json_string_or(json_path(lease->record, "spec.acquireTime"), time));
    json_write_string(writer, "renewTime", time);
    json_write_integer(writer, "leaseTransitions", transitions_of(lease->record) + takes_over);
    json_end_object(writer);
}

static void send(struct kube_lease *lease, const char *method, const char *body,
                 void (*on_done)(const struct kube_response *response, void *data))
{
    const char *name = g_str_equal(method, "POST") ? NULL : lease->options.name;
    g_autofree char *path = kube_path(LEASE_API, "leases", lease->options.namespace, name, NULL);
    struct kube_call call = {
        .channel = KUBE_CHANNEL_LEASE,
        .method = method,
        .path = path,
        .body = body,
        .timeout_us = MAX(renew_deadline_us(lease) / 3, SECOND_US),
        .on_done = on_done,
        .data = lease,
    };
    lease->sent_at_us = now_us();
    lease->request = kube_request_start(lease->client, &call);
}

static void try_again(struct kube_lease *lease, const struct kube_response *response)
{
    if (response->code != HTTP_CONFLICT)
        kube_log_failure(lease->client, lease->leading ? "renew the lease" : "take the lease", response);
    lease->released = lease->releasing && response->code != HTTP_CONFLICT;
    timer_set(lease->attempt_timer, response->code == HTTP_CONFLICT ? 0 : retry_period_us(lease) / 2);
}

static void on_written(const struct kube_response *response, void *data)
{
    struct kube_lease *lease = data;
    lease->request = NULL;
    lease->record_is_fresh = kube_succeeded(response);
    if (!kube_succeeded(response)) {
        try_again(lease, response);
        return;
    }
    remember(lease, response->body);
    g_clear_pointer(&lease->watch, kube_watch_destroy);
    if (lease->releasing) {
        lease->released = !names_us(lease);
        timer_set(lease->attempt_timer, 0);
        return;
    }
    bool was_leading = lease->leading, was_held = kube_lease_is_held(lease) && !lease->lapsed;
    lease->leading = true;
    lease->lapsed = false;
    lease->transitions = transitions_of(lease->record);
    lease->valid_until_us = lease->sent_at_us + renew_deadline_us(lease);
    timer_set(lease->lapse_timer, lease->valid_until_us - now_us());
    timer_set(lease->attempt_timer, lease->sent_at_us + retry_period_us(lease) - now_us());
    if (!was_held)
        announce(lease, was_leading ? KUBE_LEASE_REGAINED : KUBE_LEASE_WON);
}

static void write_record(struct kube_lease *lease)
{
    g_autoptr(GString) body = g_string_new(NULL);
    struct json_writer writer = {.out = body};
    json_begin_object(&writer, NULL);
    json_write_string(&writer, "apiVersion", LEASE_API);
    json_write_string(&writer, "kind", "Lease");
    if (json_present(lease->record)) { /* With its resourceVersion, and whatever labels others have put on it. */
        json_write_value(&writer, "metadata", json_get(lease->record, "metadata"));
    } else {
        json_begin_object(&writer, "metadata");
        json_write_string(&writer, "name", lease->options.name);
        json_end_object(&writer);
    }
    write_spec(lease, &writer);
    json_end_object(&writer);
    send(lease, json_present(lease->record) ? "PUT" : "POST", body->str, on_written);
}

static void on_read(const struct kube_response *response, void *data)
{
    struct kube_lease *lease = data;
    lease->request = NULL;
    if (!kube_succeeded(response) && response->code != HTTP_NOT_FOUND) {
        try_again(lease, response);
        return;
    }
    /* The holder of a deleted lease may go on writing until its time is up, so its record stands until then. */
    if (kube_succeeded(response) || time_left_us(lease) <= 0)
        remember(lease, kube_succeeded(response) ? response->body : (struct json){0});
    if (lease->leading && (!names_us(lease) || transitions_of(lease->record) != lease->transitions)) {
        lease->leading = false;
        timer_stop(lease->lapse_timer);
        announce(lease, KUBE_LEASE_LOST);
    }
    if (lease->releasing && !names_us(lease))
        lease->released = true;
    else if (time_left_us(lease) > 0)
        stand_by(lease);
    else
        write_record(lease);
}

static void attempt(void *data)
{
    struct kube_lease *lease = data;
    if (lease->request || lease->released)
        return;
    if (lease->record_is_fresh && kube_lease_is_held(lease))
        write_record(lease);
    else
        send(lease, "GET", NULL, on_read);
}

static void on_lapse(void *data)
{
    struct kube_lease *lease = data;
    lease->lapsed = true;
    announce(lease, KUBE_LEASE_LAPSED);
}

struct kube_lease *kube_lease_create(struct kube_client *client, const struct kube_lease_options *options)
{
    struct kube_lease *lease = g_new0(struct kube_lease, 1);
    lease->client = client;
    lease->options = *options;
    lease->options.namespace = g_strdup(options->namespace);
    lease->options.name = g_strdup(options->name);
    lease->options.identity = g_strdup(options->identity);
    lease->parser = json_parser_create();
    lease->attempt_timer = timer_new(attempt, lease);
    lease->lapse_timer = timer_new(on_lapse, lease);
    timer_set(lease->attempt_timer, 0);
    return lease;
}

void kube_lease_destroy(struct kube_lease *lease)
{
    if (!lease)
        return;
    kube_request_cancel(lease->request);
    kube_watch_destroy(lease->watch);
    timer_free(lease->attempt_timer);
    timer_free(lease->lapse_timer);
    json_parser_destroy(lease->parser);
    g_free((char *)lease->options.namespace);
    g_free((char *)lease->options.name);
    g_free((char *)lease->options.identity);
    g_free(lease);
}

bool kube_lease_is_held(const struct kube_lease *lease)
{
    return lease->leading && now_us() < lease->valid_until_us;
}

void kube_lease_release(struct kube_lease *lease)
{
    lease->releasing = true;
    lease->released = !lease->leading && !lease->request;
    g_clear_pointer(&lease->watch, kube_watch_destroy);
    timer_set(lease->attempt_timer, 0);
}

bool kube_lease_is_released(const struct kube_lease *lease)
{
    return lease->released;
}
