#include "live/provisioner.h"

#include "api/provisioning.h"
#include "base/hash.h"
#include "base/log.h"
#include "kube/discovery.h"
#include "kube/timer.h"
#include "kube/watch.h"
#include "live/writes.h"
#include "sched/core/view.h"

#define REVIEW_PAUSE_US (100 * MILLISECOND_US) /* So that a burst of passes is served by one review. */
enum { FAILURE_CHARACTERS_MAX = 200 };

/* One request: as the watch shows it, as it is wanted, or both. */
struct entry {
    char *key; /* "namespace/name" */
    char *namespace, *name;
    char *uid; /* NULL while it is not known to exist. */
    char *failure;
    enum provisioning_outcome outcome;
    int64_t pod_count; /* 0 until the watch shows it. */
    bool is_wanted, is_being_written;
};

struct provisioner {
    struct scheduler *scheduler;
    struct kube_discovery *discovery; /* NULL until a class is configured. */
    struct kube_watch *watch;
    struct timer *timer;
    GHashTable *entries;
    char *maker;
    int64_t next_review_us;
    bool is_refused;
};

enum step { DELETE_TEMPLATES, READ_POD, CREATE_TEMPLATE, CREATE_REQUEST, DELETE_REQUEST };

/* Makes a request or removes one. Both begin by removing the templates, which an earlier try may have left. */
struct provisioning_write {
    struct write base;
    struct provisioner *provisioner;
    struct entry *entry;
    enum step step;
    char *uid;       /* Of the request to remove. */
    GPtrArray *pods; /* A spec of each pod set, retained. Empty to remove. */
    GArray *counts;
    guint next;
    struct api_request template;
};

static void entry_free(gpointer data)
{
    struct entry *entry = data;
    g_free(entry->key);
    g_free(entry->namespace);
    g_free(entry->name);
    g_free(entry->uid);
    g_free(entry->failure);
    g_free(entry);
}

static struct entry *obtain_entry(struct provisioner *provisioner, const char *namespace, const char *name)
{
    g_autofree char *key = g_strconcat(namespace, "/", name, NULL);
    struct entry *entry = g_hash_table_lookup(provisioner->entries, key);
    if (entry)
        return entry;
    entry = g_memdup2(&(struct entry){g_strdup(key), g_strdup(namespace), g_strdup(name)}, sizeof *entry);
    g_hash_table_insert(provisioner->entries, entry->key, entry);
    return entry;
}

static void forget_request(struct entry *entry)
{
    g_clear_pointer(&entry->uid, g_free);
    entry->outcome = PROVISIONING_WAITS;
    entry->pod_count = 0;
}

static void set_failure(struct entry *entry, const char *message)
{
    g_free(entry->failure);
    entry->failure =
        message ? g_utf8_substring(message, 0, MIN(g_utf8_strlen(message, -1), FAILURE_CHARACTERS_MAX)) : NULL;
}

/* A review needs a core that has caught up, so it follows a pass. */
static void ask_for_pass(void *data)
{
    timer_set(((struct provisioner *)data)->scheduler->pass_timer, 0);
}

static void note_change(struct provisioner *provisioner)
{
    timer_set(provisioner->timer, MAX(provisioner->next_review_us - g_get_monotonic_time(), 0));
}

static struct provisioning_request describe(const struct provisioning_write *write)
{
    return (struct provisioning_request){write->entry->namespace, write->entry->name, write->provisioner->maker,
                                         write->base.object};
}

/* What was made so far is removed again. */
static enum kube_verdict abandon(struct provisioning_write *write)
{
    g_ptr_array_set_size(write->pods, 0);
    write->step = DELETE_TEMPLATES;
    return KUBE_WRITE_CONTINUE;
}

static bool compose(struct kube_write *queued, struct kube_attempt *attempt)
{
    struct provisioning_write *write = (struct provisioning_write *)queued;
    const char *class = write->base.scheduler->config.provisioning_class;
    struct provisioning_request of = describe(write);
    struct api_request request = {0};
    if (write->pods->len && write->entry->uid) /* An answer was lost. */
        return false;
    if (write->pods->len && (!write->entry->is_wanted || !class))
        abandon(write);
    switch (write->step) {
    case DELETE_TEMPLATES: encode_templates_deletion(&request, &of); break;
    case READ_POD: encode_read(&request, NULL, write->pods->pdata[write->next]); break;
    case CREATE_TEMPLATE:
        request = write->template;
        request.path = g_strdup(request.path);
        request.body = g_strdup(request.body);
        break;
    case CREATE_REQUEST:
        encode_provisioning_request(&request, &of, class, (const void *)write->counts->data, write->counts->len);
        break;
    case DELETE_REQUEST: encode_provisioning_deletion(&request, &of, write->uid); break;
    }
    return write_compose(attempt, &request);
}

static enum kube_verdict advance(struct provisioning_write *write, const struct kube_response *response)
{
    struct provisioning_request of = describe(write);
    switch (write->step) {
    case DELETE_TEMPLATES:
        write->step = write->pods->len ? READ_POD : DELETE_REQUEST;
        return write->pods->len || write->uid ? KUBE_WRITE_CONTINUE : KUBE_WRITE_DONE;
    case READ_POD:
        api_request_clear(&write->template);
        encode_pod_template(&write->template, &of, write->next, response->body);
        write->step = CREATE_TEMPLATE;
        return KUBE_WRITE_CONTINUE;
    case CREATE_TEMPLATE:
        write->step = ++write->next < write->pods->len ? READ_POD : CREATE_REQUEST;
        return KUBE_WRITE_CONTINUE;
    case CREATE_REQUEST:
        if (!write->entry->uid && kube_succeeded(response))
            write->entry->uid = g_strdup(json_string(json_path(response->body, "metadata.uid")));
        log_info("asked for nodes by the ProvisioningRequest %s", write->entry->key);
        break;
    case DELETE_REQUEST:
        if (g_strcmp0(write->entry->uid, write->uid) == 0)
            forget_request(write->entry);
        break;
    }
    return KUBE_WRITE_DONE;
}

static enum kube_verdict conclude(struct kube_write *queued, const struct kube_response *response)
{
    struct provisioning_write *write = (struct provisioning_write *)queued;
    bool is_as_good = response->code == HTTP_CONFLICT || (response->code == HTTP_NOT_FOUND && !write->pods->len);
    if (kube_succeeded(response) || is_as_good)
        return advance(write, response);
    if (kube_may_retry(response) || (write->uid && !write->pods->len))
        return KUBE_WRITE_RETRY;
    if (!write->pods->len)
        return KUBE_WRITE_DONE;
    if (write->step != READ_POD || response->code != HTTP_NOT_FOUND)
        set_failure(write->entry, response->message);
    return abandon(write);
}

static void destroy(struct kube_write *queued)
{
    struct provisioning_write *write = (struct provisioning_write *)queued;
    write->entry->is_being_written = false;
    note_change(write->provisioner);
    g_free(write->uid);
    g_ptr_array_unref(write->pods);
    g_array_unref(write->counts);
    api_request_clear(&write->template);
    write_destroy(queued);
}

static void add_to_pod_sets(struct provisioning_write *write, const struct pod_spec *pod)
{
    guint at = 0;
    while (at < write->pods->len &&
           ((const struct pod_spec *)write->pods->pdata[at])->shape->digest != pod->shape->digest)
        at++;
    if (at == write->pods->len) {
        object_retain(&pod->meta);
        g_ptr_array_add(write->pods, (gpointer)pod);
        g_array_set_size(write->counts, at + 1);
    }
    g_array_index(write->counts, uint32_t, at)++;
}

/* With no `missing` members, it removes the request. */
static void submit(struct provisioner *provisioner, struct entry *entry, const GPtrArray *missing)
{
    static const struct kube_write_type type = {KUBE_LANE_GROUPS, "write a ProvisioningRequest", compose, conclude,
                                                destroy};
    struct object *key = object_create(sizeof *key, OBJECT_POD, entry->namespace, entry->name);
    struct provisioning_write *write = write_create(sizeof *write, &type, provisioner->scheduler,
                                                    missing ? &((struct pod *)missing->pdata[0])->spec->meta : key);
    object_release(key);
    write->provisioner = provisioner;
    write->entry = entry;
    write->uid = g_strdup(entry->uid);
    write->pods = g_ptr_array_new_with_free_func(object_release_data);
    write->counts = g_array_new(false, true, sizeof(uint32_t));
    ARRAY_FOR_EACH (struct pod, pod, missing)
        add_to_pod_sets(write, pod->spec);
    entry->is_being_written = true;
    write_submit(&write->base);
}

static bool is_available(const struct provisioner *provisioner)
{
    return provisioner->watch && kube_watch_status(provisioner->watch)->listed && !provisioner->is_refused;
}

/* Its booking has expired, or nothing is ordered yet and the gang lacks another number of pods by now. */
static bool is_outdated(const struct entry *entry, guint missing)
{
    return entry->outcome == PROVISIONING_EXPIRED ||
           (entry->outcome == PROVISIONING_WAITS && entry->pod_count && missing && missing != entry->pod_count);
}

/* The spec cannot be changed, so an outdated request is removed, and made again for what is missing then. */
static void serve(struct provisioner *provisioner, const struct provisioning_view *view)
{
    const struct object *member = &view->member->spec->meta;
    struct entry *entry = obtain_entry(provisioner, symbol_text(member->namespace), view->name);
    entry->is_wanted = true;
    if (entry->failure)
        scheduler_tell(provisioner->scheduler,
                       (struct event){.kind = EVENT_SCALE_UP_FAILED, .object = member, .message = entry->failure});
    else if (!entry->is_being_written && (entry->uid ? is_outdated(entry, view->missing->len) : view->missing->len > 0))
        submit(provisioner, entry, entry->uid ? NULL : view->missing);
}

void provisioner_review(struct provisioner *provisioner)
{
    struct scheduler *scheduler = provisioner->scheduler;
    if (!is_available(provisioner) || !core_is_reconciled(scheduler->core))
        return;
    if (g_get_monotonic_time() < provisioner->next_review_us) {
        note_change(provisioner);
        return;
    }
    provisioner->next_review_us = g_get_monotonic_time() + REVIEW_PAUSE_US;
    GHashTableIter all;
    struct entry *entry;
    for (g_hash_table_iter_init(&all, provisioner->entries); g_hash_table_iter_next(&all, NULL, (gpointer *)&entry);)
        entry->is_wanted = false;
    g_autoptr(GArray) views = core_list_provisioning(scheduler->core);
    GARRAY_FOR_EACH (struct provisioning_view, view, views)
        serve(provisioner, view);
    for (g_hash_table_iter_init(&all, provisioner->entries); g_hash_table_iter_next(&all, NULL, (gpointer *)&entry);) {
        if (entry->is_wanted || entry->is_being_written)
            continue;
        if (entry->uid)
            submit(provisioner, entry, NULL);
        else
            g_hash_table_iter_remove(&all);
    }
}

static void on_put(const struct kube_identity *identity, struct json request, void *data)
{
    struct entry *entry = obtain_entry(data, identity->namespace, identity->name);
    const char *message = NULL;
    entry->outcome = provisioning_read_outcome(request, &message);
    entry->pod_count = provisioning_count_pods(request);
    set_failure(entry, message);
    g_free(entry->uid);
    entry->uid = g_strdup(identity->uid);
    note_change(data);
}

static void on_delete(const struct kube_identity *identity, void *data)
{
    struct entry *entry = obtain_entry(data, identity->namespace, identity->name);
    if (g_strcmp0(entry->uid, identity->uid) == 0)
        forget_request(entry);
    note_change(data);
}

static void on_status(void *data)
{
    struct provisioner *provisioner = data;
    provisioner->is_refused &= !kube_watch_status(provisioner->watch)->current;
    note_change(provisioner);
}

/* Gangs ask by their pods alone until the role or the API is there. */
static bool on_failure(const struct kube_response *failure, void *data)
{
    struct provisioner *provisioner = data;
    provisioner->is_refused |= !kube_may_retry(failure) || !kube_watch_status(provisioner->watch)->listed;
    note_change(provisioner);
    return false;
}

static void on_discovery(const struct kube_response *failure, void *data)
{
    if (!failure)
        note_change(data);
}

/* False while discovery has not answered. */
static bool follow(struct provisioner *provisioner)
{
    const struct scheduler *scheduler = provisioner->scheduler;
    int64_t interval_us = scheduler->options.discovery_interval_us, timeout_us = scheduler->options.watch_timeout_us;
    if (!provisioner->discovery)
        provisioner->discovery = kube_discovery_create(
            scheduler->client, interval_us ? interval_us : INFORMERS_DISCOVERY_INTERVAL_S * SECOND_US, on_discovery,
            provisioner);
    enum kube_presence presence = kube_discovery_find(provisioner->discovery, PROVISIONING_API, PROVISIONING_RESOURCE);
    if (presence == KUBE_SERVED && !provisioner->watch) {
        g_autofree char *path = provisioning_path_of_all(provisioner->maker);
        struct kube_watch_options options = {
            .path = path,
            .name = PROVISIONING_RESOURCE "." PROVISIONING_GROUP,
            .timeout_us = timeout_us ? timeout_us : INFORMERS_WATCH_TIMEOUT_S * SECOND_US,
            .changes = {on_put, on_delete, provisioner},
            .on_status = on_status,
            .on_failure = on_failure,
        };
        provisioner->watch = kube_watch_create(scheduler->client, &options);
    }
    return presence != KUBE_PRESENCE_UNKNOWN;
}

bool provisioner_catch_up(struct provisioner *provisioner)
{
    struct scheduler *scheduler = provisioner->scheduler;
    struct policy policy = scheduler->config.policy;
    bool is_wanted = policy.autoscaling && scheduler->config.provisioning_class && !scheduler->options.dry_run;
    if (is_wanted &&
        (!follow(provisioner) || (provisioner->watch && !is_available(provisioner) && !provisioner->is_refused)))
        return false;
    policy.provisions = is_wanted && is_available(provisioner);
    if (policy.provisions != core_policy(scheduler->core)->provisions)
        scheduler_tell(scheduler, (struct event){.kind = EVENT_POLICY, .policy = &policy});
    return true;
}

struct provisioner *provisioner_create(struct scheduler *scheduler)
{
    struct provisioner *provisioner = g_new(struct provisioner, 1);
    *provisioner = (struct provisioner){
        scheduler,
        .timer = timer_new(ask_for_pass, provisioner),
        .entries = g_hash_table_new_full(hash_string, g_str_equal, NULL, entry_free),
        .maker = g_strdup_printf("%016" G_GINT64_MODIFIER "x", hash_stable(scheduler->config.scheduler_names[0])),
    };
    return provisioner;
}

void provisioner_destroy(struct provisioner *provisioner)
{
    if (!provisioner)
        return;
    kube_watch_destroy(provisioner->watch);
    kube_discovery_destroy(provisioner->discovery);
    timer_free(provisioner->timer);
    g_hash_table_unref(provisioner->entries);
    g_free(provisioner->maker);
    g_free(provisioner);
}
