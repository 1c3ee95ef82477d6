#include "live/usage_store.h"

#include "api/usage_format.h"
#include "base/containers.h"
#include "base/error.h"
#include "base/log.h"
#include "kube/timer.h"
#include "sched/core/view.h"

/* With the time that a standby takes to step in, a crash costs less than a minute. */
#define SAVE_INTERVAL_US (40 * SECOND_US)
#define FIRST_RETRY_US SECOND_US
#define FIRST_READ_TIMEOUT_US (3 * SECOND_US) /* Scheduling waits for it. */
#define TIMEOUT_US (15 * SECOND_US)
#define ARCHIVE_PAUSE_MS (10 * MINUTE_MS)

enum stage {
    STAGE_UNREAD, /* Nothing is written, so that no record is lost for not having been seen. */
    STAGE_READ,   /* The core has yet to be told. */
    STAGE_KEEPING,
};

struct usage_store {
    struct scheduler *scheduler;
    const char *namespace, *name;
    enum stage stage;
    struct timer *timer;
    struct kube_request *request;
    struct usage_record *read; /* In STAGE_READ; NULL if there was none to be read. */
    char *version;             /* Of the stored record: NULL if it is not known, and empty if there is none. */
    int64_t saved_ms, saving_ms;
    struct usage_record *moving; /* The finished days that are on their way to their month. */
    int64_t archive_after_ms;
    uint32_t failures;
    bool has_answer, has_warned;
};

typedef void on_answer(const struct kube_response *response, void *data);
static void save(struct usage_store *store);

static void get(struct usage_store *store, const char *name, on_answer *on_done)
{
    g_autofree char *path = kube_path("v1", "configmaps", store->namespace, name, NULL);
    struct kube_call call = {.path = path,
                             .timeout_us = store->has_answer ? TIMEOUT_US : FIRST_READ_TIMEOUT_US,
                             .on_done = on_done,
                             .data = store};
    store->request = kube_request_start(store->scheduler->client, &call);
}

static void put(struct usage_store *store, const char *name, const char *version, struct usage_record *record,
                on_answer *on_done)
{
    g_autofree char *path = kube_path("v1", "configmaps", store->namespace, *version ? name : NULL, NULL);
    g_autofree char *body = usage_encode(record, name, *version ? version : NULL);
    struct kube_call call = {KUBE_CHANNEL_WRITES,      *version ? "PUT" : "POST", path,         body,
                             .timeout_us = TIMEOUT_US, .on_done = on_done,        .data = store};
    store->request = kube_request_start(store->scheduler->client, &call);
}

static const char *version_in(const struct kube_response *response)
{
    return kube_succeeded(response) ? json_string_or(json_path(response->body, "metadata.resourceVersion"), "") : "";
}

static bool has_unsaved(const struct usage_store *store)
{
    int64_t counted_ms = core_usage_counted_ms(store->scheduler->core);
    return counted_ms && counted_ms >= store->saved_ms;
}

void usage_store_review(struct usage_store *store)
{
    if (store->scheduler->active && store->has_answer && !store->request && !timer_is_set(store->timer) &&
        has_unsaved(store))
        timer_set(store->timer, SAVE_INTERVAL_US);
}

/* Once for each spell of failures. */
static void note_failure(struct usage_store *store, const char *cause, bool may_pass)
{
    if (!store->has_warned)
        log_warning("past use is counted but not stored, so `muster usage` and the next leader will lack it: %s",
                    cause);
    store->has_warned = true;
    if (may_pass)
        timer_set(store->timer, backoff_us(++store->failures, FIRST_RETRY_US, SAVE_INTERVAL_US));
    usage_store_review(store);
}

/* False if nothing may be written over it. Otherwise *record is what it holds, or NULL if it is missing or damaged. */
static bool read_answer(struct usage_store *store, const char *name, const struct kube_response *response,
                        struct usage_record **record, GError **error)
{
    store->request = NULL;
    if (response->code == HTTP_NOT_FOUND)
        return true;
    if (!kube_succeeded(response))
        return error_set(error, "%s%s", response->code == HTTP_FORBIDDEN ? "upgrade Muster's roles: " : "",
                         response->message);
    g_autoptr(GError) problem = NULL;
    if (usage_decode(response->body, record, &problem) == USAGE_TOO_NEW)
        return error_set(error, "the ConfigMap %s/%s is of a later Muster: %s", store->namespace, name,
                         problem->message);
    if (problem)
        log_warning("the usage record in the ConfigMap %s/%s is damaged, and will be replaced: %s", store->namespace,
                    name, problem->message);
    return true;
}

static void on_read(const struct kube_response *response, void *data)
{
    struct usage_store *store = data;
    g_autoptr(GError) error = NULL;
    store->has_answer = true;
    timer_set(store->scheduler->pass_timer, 0);
    if (!read_answer(store, store->name, response, &store->read, &error)) {
        note_failure(store, error->message, kube_may_retry(response));
        return;
    }
    store->version = g_strdup(version_in(response));
    store->stage = STAGE_READ;
    store->has_warned = false;
}

bool usage_store_catch_up(struct usage_store *store)
{
    if (store->stage == STAGE_READ) {
        g_autoptr(owned_usage_record) record = g_steal_pointer(&store->read);
        store->stage = STAGE_KEEPING;
        if (!*store->version) /* That is no surprise where nothing has run yet. */
            log_write(has_unsaved(store) ? LOG_WARNING : LOG_INFO,
                      "there is no usage record in the ConfigMap %s/%s; a new one is begun", store->namespace,
                      store->name);
        if (record)
            scheduler_tell(store->scheduler, (struct event){.kind = EVENT_USAGE_RESTORED, .usage = record});
    }
    return store->has_answer || !store->request;
}

static void on_saved(const struct kube_response *response, void *data)
{
    struct usage_store *store = data;
    store->request = NULL;
    g_clear_pointer(&store->version, g_free);
    bool was_changed = response->code == HTTP_CONFLICT || response->code == HTTP_NOT_FOUND;
    if (was_changed && !store->failures++) {
        save(store);
    } else if (!kube_succeeded(response)) {
        note_failure(store, response->message, was_changed || kube_may_retry(response));
    } else {
        if (store->has_warned)
            log_info("past use is stored again");
        store->version = g_strdup(version_in(response));
        store->saved_ms = store->saving_ms;
        store->has_warned = false;
        store->failures = 0;
        usage_store_review(store);
    }
}

/* Whatever stands there now, ours holds all that we read and all that we have counted since. */
static void on_reread(const struct kube_response *response, void *data)
{
    struct usage_store *store = data;
    g_autoptr(owned_usage_record) stored = NULL;
    g_autoptr(GError) error = NULL;
    if (!read_answer(store, store->name, response, &stored, &error)) {
        note_failure(store, error->message, kube_may_retry(response));
        return;
    }
    store->version = g_strdup(version_in(response));
    save(store);
}

static char *name_of_month(const struct usage_store *store)
{
    return usage_archive_name(store->name, usage_month_of(usage_period_at(store->moving, 0)->from_ms));
}

/* Days that could not be moved stay in the present record, where readers find them too. */
static void end_move(struct usage_store *store, const char *failure)
{
    g_autoptr(owned_usage_record) moved = g_steal_pointer(&store->moving);
    if (failure) {
        log_warning("cannot move finished days to their month's usage record: %s", failure);
        store->archive_after_ms = scheduler_now_ms(store->scheduler) + ARCHIVE_PAUSE_MS;
    } else {
        scheduler_tell(store->scheduler, (struct event){.kind = EVENT_USAGE_ARCHIVED, .usage = moved});
    }
    save(store);
}

static void on_month_saved(const struct kube_response *response, void *data)
{
    struct usage_store *store = data;
    store->request = NULL;
    end_move(store, response->message);
}

/* A day that is there already was moved by a leader who then did not get to save. */
static void on_month_read(const struct kube_response *response, void *data)
{
    struct usage_store *store = data;
    g_autofree char *name = name_of_month(store);
    g_autoptr(owned_usage_record) stored = NULL;
    g_autoptr(GError) error = NULL;
    if (!read_answer(store, name, response, &stored, &error)) {
        end_move(store, error->message);
        return;
    }
    int month = usage_month_of(usage_period_at(store->moving, 0)->from_ms);
    if (!stored || !stored->periods->len || usage_month_of(usage_period_at(stored, 0)->from_ms) != month) {
        usage_record_destroy(stored);
        stored = usage_record_create();
    }
    GARRAY_FOR_EACH (const struct usage_period, period, store->moving->periods)
        if (!usage_record_overlaps(stored, period))
            usage_record_add(stored, period);
    stored->through_ms = MAX(stored->through_ms, store->moving->through_ms);
    put(store, name, version_in(response), stored, on_month_saved);
}

/* The finished days of the record's oldest month; NULL if there are none. */
static struct usage_record *list_finished(const struct usage_record *record)
{
    struct usage_record *finished = NULL;
    GARRAY_FOR_EACH (const struct usage_period, period, record->periods) {
        if (usage_day_end_ms(period->until_ms - 1) > record->through_ms ||
            usage_month_of(period->from_ms) != usage_month_of(usage_period_at(record, 0)->from_ms))
            break;
        finished = finished ? finished : usage_record_create();
        usage_record_add(finished, period);
        finished->through_ms = period->until_ms;
    }
    return finished;
}

static void save(struct usage_store *store)
{
    if (!store->version) {
        get(store, store->name, on_reread);
        return;
    }
    store->saving_ms = scheduler_now_ms(store->scheduler);
    g_autoptr(owned_usage_record) record = core_save_usage(store->scheduler->core, store->saving_ms);
    if (store->saving_ms >= store->archive_after_ms)
        store->moving = list_finished(record);
    if (store->moving) {
        g_autofree char *name = name_of_month(store);
        get(store, name, on_month_read);
    } else {
        put(store, store->name, store->version, record, on_saved);
    }
}

static void on_timer(void *data)
{
    struct usage_store *store = data;
    if (store->request || !store->scheduler->active || !kube_client_may_write(store->scheduler->client))
        return;
    if (store->stage == STAGE_UNREAD)
        get(store, store->name, on_read);
    else if (store->stage == STAGE_KEEPING)
        save(store);
}

void usage_store_activate(struct usage_store *store)
{
    if (store->stage == STAGE_UNREAD && !store->scheduler->options.dry_run)
        on_timer(store);
}

/* A request under way is given up. If it lands all the same, the conflict that follows is seen to. */
void usage_store_flush(struct usage_store *store)
{
    store->failures = 0;
    g_clear_pointer(&store->request, kube_request_cancel);
    g_clear_pointer(&store->moving, usage_record_destroy);
    if (store->stage == STAGE_KEEPING && has_unsaved(store) && kube_client_may_write(store->scheduler->client))
        save(store);
}

bool usage_store_is_busy(const struct usage_store *store)
{
    return store->request;
}

bool usage_store_is_failing(const struct usage_store *store)
{
    return store->has_warned;
}

struct usage_store *usage_store_create(struct scheduler *scheduler)
{
    struct usage_store *store = g_new(struct usage_store, 1);
    *store = (struct usage_store){scheduler, scheduler->options.usage_namespace, scheduler->options.usage_name,
                                  .timer = timer_new(on_timer, store)};
    return store;
}

void usage_store_destroy(struct usage_store *store)
{
    kube_request_cancel(store->request);
    timer_free(store->timer);
    usage_record_destroy(store->read);
    usage_record_destroy(store->moving);
    g_free(store->version);
    g_free(store);
}
