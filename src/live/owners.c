/* Owners are read one by one and not watched, since few of a cluster's Jobs and ReplicaSets have a pod of ours. */
#include "live/owners.h"

#include "api/pod_origin.h"
#include "kube/timer.h"
#include "live/recorder.h"
#include "live/scheduler.h"

#define FRESH_US (5 * SECOND_US) /* A pod that comes later has its owner read again, in case that was edited. */
#define FIRST_RETRY_US (200 * MILLISECOND_US)
#define LAST_RETRY_US (30 * SECOND_US)

struct owners {
    struct scheduler *scheduler;
    GHashTable *records;    /* By identity. Each lives while it has dependents. */
    GHashTable *dependents; /* By their pods' names. */
};

struct owner_record {
    struct owners *owners;
    symbol identity;
    struct list dependents;
    struct arena *arena; /* Holds the next two. */
    const struct group_ask *ask;
    const char *refusal; /* Why the server would not give the owner. */
    int64_t read_us;     /* 0 until there has been an answer. */
    struct kube_request *request;
    struct timer *retry, *expiry;
    uint32_t failures;
    bool counts_evictions, warned;
};

struct dependent {
    const struct pod_spec *pod; /* As decoded. */
    struct owner_record *record;
    struct link link;
    bool held; /* The core has not heard of it. */
};

static bool wants_node(const struct pod_spec *pod)
{
    return !pod->node && !pod->meta.terminating && pod->phase == POD_PENDING;
}

static const struct pod_spec *any_pod(const struct owner_record *record)
{
    return LIST_ITEM(record->dependents.first, struct dependent, link)->pod;
}

static void tell(const struct owners *owners, enum event_kind kind, const struct object *object)
{
    scheduler_tell(owners->scheduler, (struct event){.kind = kind, .object = object});
}

/* Only a gang's start is undone, so without preemption a pod that has no group is never evicted. */
static void warn_of_evictions(struct owner_record *record, const struct pod_spec *pod)
{
    const struct scheduler *scheduler = record->owners->scheduler;
    if (!record->counts_evictions || record->warned || !wants_node(pod) || !scheduler->active || scheduler->shadow ||
        !(pod->membership.group || scheduler->config.policy.preemption))
        return;
    record->warned = true;
    struct notice notice = {&pod->meta,
                            "MissingPodFailurePolicy",
                            "Scheduling",
                            .warning = true,
                            .note = g_strdup(EVICTIONS_FAIL_JOB),
                            .owner = &pod_origin(pod)->controller};
    recorder_post(scheduler->recorder, &notice);
    notice_clear(&notice);
}

/* A run time may have been extended since it was read, and no pod must be evicted by the old one. */
static void reread_before_expiry(const struct owner_record *record, const struct pod_spec *pod)
{
    int64_t runtime_ms = record->ask->options.max_runtime_ms;
    if (!runtime_ms || !pod->node || !pod->started_ms)
        return;
    int64_t left_ms = pod->started_ms + runtime_ms - scheduler_now_ms(record->owners->scheduler);
    if (left_ms > FRESH_US / MILLISECOND_US)
        timer_hasten(record->expiry, left_ms * MILLISECOND_US - FRESH_US);
}

static void hand_over(struct dependent *dependent)
{
    struct owner_record *record = dependent->record;
    bool unread = (!record->read_us && pod_origin(dependent->pod)->group_implied) || record->refusal;
    dependent->held = false;
    if (!record->ask && !unread) {
        warn_of_evictions(record, dependent->pod);
        tell(record->owners, EVENT_PUT, &dependent->pod->meta);
        return;
    }
    struct pod_spec *pod = pod_copy(dependent->pod);
    ((struct decoded_pod *)pod)->origin.owner_unread = unread;
    if (record->ask) {
        pod_heed_owner(pod, record->ask, record->arena);
        reread_before_expiry(record, pod);
    } else if (wants_node(pod) && !pod->meta.problem) {
        pod->meta.problem = arena_string(pod->meta.arena, record->refusal);
    }
    warn_of_evictions(record, pod);
    tell(record->owners, EVENT_PUT, &pod->meta);
    object_release(&pod->meta);
}

static void retry_later(struct owner_record *record)
{
    timer_set(record->retry, backoff_us(++record->failures, FIRST_RETRY_US, LAST_RETRY_US));
}

static void take_answer(struct owner_record *record, const struct kube_response *response)
{
    const char *uid = symbol_text(pod_origin(any_pod(record))->controller.uid);
    arena_destroy(record->arena);
    record->arena = arena_create();
    record->read_us = g_get_monotonic_time();
    record->ask = NULL;
    record->refusal = NULL;
    bool is_found = kube_succeeded(response) && json_string_is(json_path(response->body, "metadata.uid"), uid);
    record->counts_evictions = is_found && owner_counts_evictions(response->body);
    if (is_found)
        record->ask = decode_owner_ask(record->arena, response->body);
    else if (!kube_succeeded(response) && response->code != HTTP_NOT_FOUND)
        record->refusal = arena_printf(record->arena, "its owner cannot be read: %s", response->message);
}

static void on_answer(const struct kube_response *response, void *data)
{
    struct owner_record *record = data;
    record->request = NULL;
    if (!kube_succeeded(response) && response->code != HTTP_NOT_FOUND) {
        kube_log_failure(record->owners->scheduler->client, "read the owner of a pod", response);
        if (kube_may_retry(response)) {
            retry_later(record);
            return;
        }
    }
    bool had_say = !record->read_us || record->ask || record->refusal;
    take_answer(record, response);
    if (record->refusal || (record->ask && record->ask->problem)) /* Until someone mends it. */
        retry_later(record);
    else
        record->failures = 0;
    LIST_FOR_EACH (struct dependent, dependent, &record->dependents, link)
        if (dependent->held || had_say || record->ask)
            hand_over(dependent);
}

static void read_owner(void *data)
{
    struct owner_record *record = data;
    if (record->request)
        return;
    g_autofree char *path = pod_owner_path(any_pod(record));
    struct kube_call call = {KUBE_CHANNEL_CALLS, .path = path, .on_done = on_answer, .data = record};
    record->request = kube_request_start(record->owners->scheduler->client, &call);
}

static void free_record(gpointer data)
{
    struct owner_record *record = data;
    kube_request_cancel(record->request);
    timer_free(record->retry);
    timer_free(record->expiry);
    arena_destroy(record->arena);
    symbol_release(record->identity);
    g_free(record);
}

static void free_dependent(gpointer data)
{
    struct dependent *dependent = data;
    struct owner_record *record = dependent->record;
    list_remove(&record->dependents, &dependent->link);
    if (!record->dependents.first)
        g_hash_table_remove(record->owners->records, GUINT_TO_POINTER(record->identity));
    object_release(&dependent->pod->meta);
    g_free(dependent);
}

/* A tenant may write any uid into an owner reference, so the uid alone must not lead to another tenant's record. */
static symbol intern_identity(const struct pod_spec *pod)
{
    const struct owner *owner = &pod_origin(pod)->controller;
    g_autofree char *text = g_strjoin("/", symbol_text(pod->meta.namespace), symbol_text(owner->kind),
                                      symbol_text(owner->name), symbol_text(owner->uid), NULL);
    return symbol_intern(text);
}

static struct owner_record *find_record(struct owners *owners, const struct pod_spec *pod)
{
    symbol identity = intern_identity(pod);
    struct owner_record *record = g_hash_table_lookup(owners->records, GUINT_TO_POINTER(identity));
    if (!record) {
        record = g_new(struct owner_record, 1);
        *record = (struct owner_record){owners, symbol_retain(identity), .retry = timer_new(read_owner, record),
                                        .expiry = timer_new(read_owner, record)};
        g_hash_table_insert(owners->records, GUINT_TO_POINTER(identity), record);
    }
    symbol_release(identity);
    return record;
}

static void put_dependent(struct owners *owners, const struct pod_spec *pod)
{
    struct owner_record *record = find_record(owners, pod);
    const struct dependent *old = g_hash_table_lookup(owners->dependents, &pod->meta);
    bool is_new = !old || old->record != record || !g_str_equal(old->pod->meta.uid, pod->meta.uid);
    bool is_stale = !record->read_us || g_get_monotonic_time() - record->read_us > FRESH_US;

    struct dependent *dependent = g_new(struct dependent, 1);
    *dependent = (struct dependent){pod, record, .held = wants_node(pod) && (is_new ? is_stale : old->held)};
    object_retain(&pod->meta);
    list_append(&record->dependents, &dependent->link);
    g_hash_table_replace(owners->dependents, (void *)&pod->meta, dependent);

    bool has_ended = pod->phase == POD_SUCCEEDED || pod->phase == POD_FAILED;
    bool needs_owner = dependent->held || (!record->read_us && (!has_ended || pod_origin(pod)->group_implied));
    if (needs_owner && !timer_is_set(record->retry))
        read_owner(record);
    if (!dependent->held)
        hand_over(dependent);
}

void owners_put(struct owners *owners, const struct object *object)
{
    if (object->kind == OBJECT_POD && pod_heeds_owner((const struct pod_spec *)object)) {
        put_dependent(owners, (const struct pod_spec *)object);
        return;
    }
    if (object->kind == OBJECT_POD)
        g_hash_table_remove(owners->dependents, object);
    tell(owners, EVENT_PUT, object);
}

void owners_delete(struct owners *owners, const struct object *header)
{
    const struct dependent *dependent = g_hash_table_lookup(owners->dependents, header);
    if (header->kind == OBJECT_POD && dependent && g_str_equal(dependent->pod->meta.uid, header->uid))
        g_hash_table_remove(owners->dependents, header);
    tell(owners, EVENT_DELETE, header);
}

struct owners *owners_create(struct scheduler *scheduler)
{
    struct owners *owners = g_new(struct owners, 1);
    *owners = (struct owners){scheduler, g_hash_table_new_full(NULL, NULL, NULL, free_record),
                              g_hash_table_new_full(object_hash, object_same_name, NULL, free_dependent)};
    return owners;
}

void owners_destroy(struct owners *owners)
{
    if (!owners)
        return;
    g_hash_table_unref(owners->dependents);
    g_hash_table_unref(owners->records);
    g_free(owners);
}
