#include "live/scheduler.h"

#include "base/hash.h"
#include "base/log.h"
#include "kube/timer.h"
#include "live/default_queue.h"
#include "live/groups.h"
#include "live/owners.h"
#include "live/provisioner.h"
#include "live/queue_notices.h"
#include "live/recorder.h"
#include "live/shadow.h"
#include "live/usage_store.h"
#include "live/writes.h"
#include "sched/core/view.h"

int64_t scheduler_now_ms(const struct scheduler *scheduler)
{
    return (g_get_monotonic_time() + scheduler->clock_offset_us) / MILLISECOND_US;
}

static bool may_decide(const struct scheduler *scheduler)
{
    return scheduler->active && informers_are_current(scheduler->informers) && kube_client_may_write(scheduler->client);
}

static void schedule_pass(struct scheduler *scheduler, int64_t now_ms)
{
    if (scheduler->wake_at_ms == NEVER)
        timer_stop(scheduler->pass_timer);
    else
        timer_set(scheduler->pass_timer, saturating_multiply(scheduler->wake_at_ms - now_ms, MILLISECOND_US));
}

static const struct effects *step(struct scheduler *scheduler, struct event event)
{
    event.now_ms = scheduler_now_ms(scheduler);
    const struct effects *effects = core_step(scheduler->core, &event);
    scheduler->wake_at_ms = effects->wake_at_ms;
    schedule_pass(scheduler, event.now_ms);
    return effects;
}

void scheduler_tell(struct scheduler *scheduler, struct event event)
{
    if (scheduler->shadow && event.kind == EVENT_PUT)
        shadow_note_change(scheduler->shadow, event.object);
    groups_note(scheduler->groups, &event);
    step(scheduler, event);
    groups_anticipate(scheduler->groups, &event);
}

static void carry_out(struct scheduler *scheduler, const struct effect *effect)
{
    switch (effect->kind) {
    case EFFECT_BIND: write_binding(scheduler, effect); break;
    case EFFECT_EVICT: write_eviction(scheduler, effect); break;
    case EFFECT_BIND_VOLUME: write_volume_choice(scheduler, effect); break;
    case EFFECT_WRITE_CLAIM: write_claim(scheduler, effect); break;
    case EFFECT_REREAD_GROUP: reread_group(scheduler, effect); break;
    case EFFECT_POD_WAITS: write_pod_condition(scheduler, effect); break;
    case EFFECT_STORE_CREDIT: write_credit(scheduler, effect); break;
    case EFFECT_GROUP_STATUS: write_group_status(scheduler, effect); break;
    case EFFECT_RESERVATION_STATUS: write_reservation_status(scheduler, effect); break;
    case EFFECT_QUEUE_STATUS: write_queue_status(scheduler, effect); break;
    }
}

/* The timer fires after the loop's I/O, so one pass serves all that arrived together. */
static void run_pass(void *data)
{
    struct scheduler *scheduler = data;
    if (!may_decide(scheduler) || !usage_store_catch_up(scheduler->usage_store) ||
        !provisioner_catch_up(scheduler->provisioner))
        return;
    const char *lack = informers_lack_of_devices(scheduler->informers);
    if (lack != core_cluster(scheduler->core)->lack_of_devices)
        step(scheduler, (struct event){.kind = EVENT_DEVICE_ACCESS, .message = lack});
    int64_t began_us = g_get_monotonic_time();
    const struct effects *effects = step(scheduler, (struct event){.kind = EVENT_PASS});
    latency_observe(&scheduler->metrics.decision, g_get_monotonic_time() - began_us);
    for (size_t i = 0; i < effects->count; i++) {
        if (scheduler->shadow)
            shadow_note_effect(scheduler->shadow, &effects->items[i]);
        else
            carry_out(scheduler, &effects->items[i]);
    }
    usage_store_review(scheduler->usage_store);
    provisioner_review(scheduler->provisioner);
}

/* Once for each problem, however often the object changes. */
static void log_problem(struct scheduler *scheduler, const struct api_kind *kind, const struct object *object)
{
    if (g_strcmp0(object->problem, g_hash_table_lookup(scheduler->problems, object->uid)) == 0)
        return;
    g_hash_table_insert(scheduler->problems, g_strdup(object->uid), g_strdup(object->problem));
    log_warning("cannot read %s %s%s%s: %s", kind->kind, symbol_text(object->namespace), kind->namespaced ? "/" : "",
                object->name, object->problem);
}

static void on_put(const struct api_kind *kind, struct json value, void *data)
{
    struct scheduler *scheduler = data;
    struct object *object = decode_object(&scheduler->decoder, kind, value);
    if (!object)
        return;
    if (object->problem)
        log_problem(scheduler, kind, object);
    owners_put(scheduler->owners, object);
    queue_notices_note(scheduler->queue_notices, object);
    object_release(object);
}

static void on_delete(const struct api_kind *kind G_GNUC_UNUSED, const struct object *header, void *data)
{
    struct scheduler *scheduler = data;
    g_hash_table_remove(scheduler->problems, header->uid);
    owners_delete(scheduler->owners, header);
    queue_notices_note(scheduler->queue_notices, header);
}

static void on_current(bool current, void *data)
{
    struct scheduler *scheduler = data;
    kube_write_queue_hold(scheduler->writes, !current);
    if (!current)
        return;
    if (!scheduler->was_current) {
        const struct cluster *cluster = core_cluster(scheduler->core);
        log_info("in step with the cluster: %u nodes, %u pods", bitset_count(&cluster->live_nodes),
                 g_hash_table_size(cluster->pods_by_name));
    }
    scheduler->was_current = true;
    groups_review(scheduler->groups);
    queue_notices_review(scheduler->queue_notices);
    default_queue_review(scheduler->default_queue);
    timer_set(scheduler->pass_timer, 0);
}

static void count_answer(enum kube_lane lane, int code, void *data)
{
    struct lane_metrics *counts = &((struct scheduler *)data)->lanes[lane];
    if (code / 100 == 2)
        counts->succeeded++;
    else if (code == HTTP_NOT_FOUND || code == HTTP_CONFLICT)
        counts->conflicted++;
    else if (code == HTTP_TOO_MANY_REQUESTS)
        counts->throttled++;
    else
        counts->failed++;
}

static void keep_config(struct scheduler *scheduler, const struct config *config)
{
    arena_retain(config->policy.arena);
    config_clear(&scheduler->config);
    scheduler->config = *config;
    scheduler->decoder.scheduler_names = config->scheduler_names;
}

struct scheduler *scheduler_create(struct kube_client *client, const struct config *config,
                                   const struct scheduler_options *options)
{
    struct scheduler *scheduler = g_new(struct scheduler, 1);
    *scheduler = (struct scheduler){
        .client = client,
        .options = *options,
        .core = core_create(&config->policy),
        .writes = kube_write_queue_create(client, count_answer, scheduler),
        .owners = owners_create(scheduler),
        .groups = groups_create(scheduler),
        .queue_notices = queue_notices_create(scheduler),
        .recorder = recorder_create(scheduler),
        .shadow = options->dry_run ? shadow_create(scheduler) : NULL,
        .problems = g_hash_table_new_full(hash_string, g_str_equal, g_free, g_free),
        .pass_timer = timer_new(run_pass, scheduler),
        .clock_offset_us = g_get_real_time() - g_get_monotonic_time(),
        .metrics.dry_run = options->dry_run,
        .lanes = {{"bindings"}, {"groups"}, {"conditions"}, {"events"}},
    };
    keep_config(scheduler, config);
    scheduler->usage_store = usage_store_create(scheduler);
    scheduler->provisioner = provisioner_create(scheduler);
    scheduler->default_queue = default_queue_create(scheduler);
    struct informers_options informers_options = {
        .watch_timeout_us = options->watch_timeout_us,
        .discovery_interval_us = options->discovery_interval_us,
        .on_put = on_put,
        .on_delete = on_delete,
        .on_current = on_current,
        .data = scheduler,
    };
    scheduler->informers = informers_create(client, &informers_options);
    return scheduler;
}

void scheduler_destroy(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    informers_destroy(scheduler->informers);
    kube_write_queue_destroy(scheduler->writes);
    provisioner_destroy(scheduler->provisioner);
    owners_destroy(scheduler->owners);
    groups_destroy(scheduler->groups);
    default_queue_destroy(scheduler->default_queue);
    queue_notices_destroy(scheduler->queue_notices);
    recorder_destroy(scheduler->recorder);
    usage_store_destroy(scheduler->usage_store);
    shadow_destroy(scheduler->shadow);
    g_hash_table_unref(scheduler->problems);
    timer_free(scheduler->pass_timer);
    core_destroy(scheduler->core);
    config_clear(&scheduler->config);
    g_free(scheduler);
}

void scheduler_activate(struct scheduler *scheduler)
{
    scheduler->active = true;
    usage_store_activate(scheduler->usage_store);
    informers_relist(scheduler->informers, api_kind_of(&(struct object){.kind = OBJECT_POD}));
    informers_relist(scheduler->informers, api_kind_of(&(struct object){.kind = OBJECT_RESOURCE_CLAIM}));
}

void scheduler_deactivate(struct scheduler *scheduler)
{
    scheduler->active = false;
}

bool scheduler_reconfigure(struct scheduler *scheduler, const struct config *config)
{
    if (!g_strv_equal(config->scheduler_names, scheduler->config.scheduler_names) ||
        config->group_controller != scheduler->config.group_controller)
        return false;
    keep_config(scheduler, config);
    scheduler_tell(scheduler, (struct event){.kind = EVENT_POLICY, .policy = &config->policy});
    default_queue_review(scheduler->default_queue);
    return true;
}

void scheduler_write_metrics(struct scheduler *scheduler, GString *out)
{
    struct process_metrics *metrics = &scheduler->metrics;
    struct informers_counts counts = informers_counts(scheduler->informers);
    metrics->leader = scheduler->active && kube_client_may_write(scheduler->client);
    metrics->synced = informers_are_current(scheduler->informers);
    metrics->usage_is_unstored = usage_store_is_failing(scheduler->usage_store);
    metrics->watch_events = counts.changes;
    metrics->watch_errors = counts.failures;
    metrics->relists = counts.relists;
    for (enum kube_lane lane = 0; lane < KUBE_LANE_COUNT; lane++)
        scheduler->lanes[lane].queued = kube_write_queue_length(scheduler->writes, lane);
    metrics->lanes.items = scheduler->lanes;
    metrics->lanes.count = KUBE_LANE_COUNT;
    metrics_write(out, metrics, scheduler->was_current ? scheduler->core : NULL, scheduler_now_ms(scheduler));
}
