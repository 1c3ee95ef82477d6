#include "sim/replay.h"

#include "base/containers.h"
#include "sched/core/view.h"
#include "sim/autoscaler.h"
#include "sim/forecasts.h"

#include <assert.h>
#include <stdlib.h>

#define EPOCH_MS INT64_C(1000000000000) /* The core's time at the first submission. */
/* With nothing running and nothing to come, jobs that still wait after this long never start. */
#define GIVE_UP_AFTER_MS (7 * 24 * HOUR_MS)
#define JOB_PREFIX "job-"

enum { NAME_BYTES = 32 };

/* A job between its submission and its end. All its pods are its quorum. */
struct job {
    uint32_t index;
    uint32_t attempt;
    uint32_t pod_count, bound;
    int64_t created_ms; /* Of this attempt's pods. */
    int64_t started_ms, ends_ms;
    GSequenceIter *ending;   /* Its place in replay.running. */
    const struct pool *pool; /* That it asks for, or NULL. */
    struct group_spec *group;
    struct pod_spec *pods[];
};

/* An effect to act on, copied because acting on the first ends the loan of the others. */
struct order {
    enum effect_kind kind;
    enum eviction_kind why;
    uint32_t job, pod, attempt;
    symbol node;
};

struct replay {
    const struct trace *trace;
    const struct machine *machine;
    const struct replay_options *options;
    struct outcome *outcome;
    struct core *core;
    struct autoscaler *autoscaler; /* Or NULL. */

    int64_t now_ms, wake_at_ms;
    int64_t last_change_ms;
    uint32_t submitted, ended;
    struct job **jobs;  /* By their place in the trace; NULL before submission and after the end. */
    GSequence *running; /* struct job, soonest end first. */
    GHashTable *shapes; /* By pool and pod size. */
    GArray *orders;
    struct load load;
    GArray *forecasts; /* struct forecast_sample */
    uint64_t plans_passed;
};

static const struct effects *send_event(struct replay *replay, struct event event)
{
    event.now_ms = replay->now_ms;
    const struct effects *effects = core_step(replay->core, &event);
    replay->wake_at_ms = effects->wake_at_ms;
    return effects;
}

static void send_object(struct replay *replay, enum event_kind kind, const struct object *object)
{
    send_event(replay, (struct event){.kind = kind, .object = object});
    if (replay->autoscaler && object->kind == OBJECT_POD)
        autoscaler_note_pod(replay->autoscaler, (const struct pod_spec *)object);
}

static int64_t job_run_ms(const struct replay *replay, const struct trace_job *row)
{
    bool is_cut = row->estimate_ms && replay->options->estimates != ESTIMATES_ADVISORY;
    return is_cut ? MIN(row->run_ms, row->estimate_ms) : row->run_ms;
}

static int64_t job_declared_ms(const struct replay *replay, const struct trace_job *row)
{
    if (replay->options->estimates == ESTIMATES_IGNORED)
        return 0;
    return replay->options->estimates == ESTIMATES_EXACT ? job_run_ms(replay, row) : row->estimate_ms;
}

static const char *namespace_of(const struct replay *replay, const struct trace_job *row)
{
    return replay->options->one_user ? "default" : replay->trace->users.names->pdata[row->user];
}

static uint32_t node_size_in(const struct machine *machine, const struct pool *pool)
{
    uint32_t size = pool ? machine->pools.items[pool->index].node_size : 0;
    return size ? size : machine->all.node_size;
}

/* Unless the trace gives their number, pods fill whole nodes and the last takes the rest. Each has its part of the
 * extras. The caller owns a reference. */
static const struct shape *pod_shape(struct replay *replay, const struct job *job, uint32_t pod)
{
    const struct trace_job *row = trace_job(replay->trace, job->index);
    uint32_t node_size = node_size_in(replay->machine, job->pool);
    uint32_t size =
        row->pods ? row->size / row->pods + (pod < row->size % row->pods) : MIN(node_size, row->size - pod * node_size);
    int64_t extras[TRACE_EXTRAS_MAX];
    for (uint32_t i = 0; i < replay->trace->extras.count; i++)
        extras[i] = row->size ? saturate((wide_int)row->extras[i] * size / row->size) : row->extras[i] / job->pod_count;
    if (replay->trace->extras.count) /* Few would recur. */
        return machine_pod_shape(replay->machine, size, extras, job->pool);

    gpointer key = GSIZE_TO_POINTER((size_t)row->pool * (TRACE_JOB_SIZE_MAX + 1) + size);
    if (!g_hash_table_contains(replay->shapes, key))
        g_hash_table_insert(replay->shapes, key, (gpointer)machine_pod_shape(replay->machine, size, NULL, job->pool));
    return shape_retain(g_hash_table_lookup(replay->shapes, key));
}

/* What run times are learned by. Users who share one namespace are still told apart. */
static void identify(const struct replay *replay, const struct trace_job *row, struct pod_spec *pod)
{
    const struct trace *trace = replay->trace;
    struct arena *arena = pod->meta.arena;
    const char *name = trace->job_names.names->pdata[row->name], *user = trace->people.names->pdata[row->person];
    user = *user || !replay->options->one_user ? user : trace->users.names->pdata[row->user];
    if (*name)
        pod->owner.name = arena_symbol(arena, name);
    if (*user)
        *SLICE_APPEND(arena, pod->labels) = (struct label){arena_symbol(arena, USER_LABEL), arena_symbol(arena, user)};
}

/* Sends the pod as it is when made, or with a node as it is once it runs. */
static void put_pod(struct replay *replay, struct job *job, uint32_t index, symbol node)
{
    const struct trace_job *row = trace_job(replay->trace, job->index);
    char name[NAME_BYTES], uid[NAME_BYTES];
    g_snprintf(name, sizeof name, "%s-%07u", job->group->meta.name, index);
    g_snprintf(uid, sizeof uid, "%u", job->attempt);
    struct pod_spec *pod = object_create(sizeof *pod, OBJECT_POD, namespace_of(replay, row), name);
    struct arena *arena = pod->meta.arena;
    pod->meta.uid = arena_string(arena, uid);
    pod->meta.created_ms = job->created_ms;
    const struct shape *shape =
        job->pods[index] ? shape_retain(job->pods[index]->shape) : pod_shape(replay, job, index);
    pod->shape = shape_hold(arena, shape);
    shape_release(shape);
    pod->membership.group = arena_symbol(arena, job->group->meta.name);
    pod->priority = pod->rank = row->priority;
    pod->ours = pod->has_controller = true;
    identify(replay, row, pod);
    if (node) {
        pod->node = arena_hold(arena, node);
        pod->phase = POD_RUNNING;
        pod->started_ms = replay->now_ms;
    }
    send_object(replay, EVENT_PUT, &pod->meta);
    object_release((const struct object *)job->pods[index]);
    job->pods[index] = pod;
}

static void job_create_pods(struct replay *replay, struct job *job)
{
    job->created_ms = replay->now_ms;
    for (uint32_t i = 0; i < job->pod_count; i++)
        put_pod(replay, job, i, SYMBOL_NONE);
    replay->load.waiting_jobs++;
}

static void job_submit(struct replay *replay, uint32_t index)
{
    const struct trace_job *row = trace_job(replay->trace, index);
    const struct pool *pool = machine_find_pool(replay->machine, replay->trace->pools.names->pdata[row->pool]);
    uint32_t pod_count = row->pods ? row->pods : (MAX(row->size, 1) - 1) / node_size_in(replay->machine, pool) + 1;
    struct job *job = g_malloc0(sizeof *job + pod_count * sizeof *job->pods);
    job->index = index;
    job->pod_count = pod_count;
    job->pool = pool;
    replay->jobs[index] = job;

    char name[NAME_BYTES]; /* Padded, because gangs of one age go by name. */
    g_snprintf(name, sizeof name, JOB_PREFIX "%09u", index);
    struct group_spec *group = job->group = object_create(sizeof *group, OBJECT_GROUP, namespace_of(replay, row), name);
    group->meta.created_ms = replay->now_ms;
    group->min_member = pod_count;
    group->options.max_runtime_ms = job_declared_ms(replay, row);
    if (!replay->options->one_queue)
        group->queue = arena_symbol(group->meta.arena, replay->trace->queues.names->pdata[row->queue]);
    send_object(replay, EVENT_PUT, &group->meta);
    job_create_pods(replay, job);
    replay->last_change_ms = replay->now_ms;
}

static void job_free(struct job *job)
{
    if (!job)
        return;
    for (uint32_t i = 0; i < job->pod_count; i++)
        object_release(&job->pods[i]->meta);
    object_release(&job->group->meta);
    g_free(job);
}

static int compare_ends(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    const struct job *first = a, *second = b;
    if (first->ends_ms != second->ends_ms)
        return COMPARE(first->ends_ms, second->ends_ms);
    return first->index < second->index ? -1 : first->index > second->index;
}

static void job_bind(struct replay *replay, struct job *job, const struct order *order)
{
    const struct object *pod = &job->pods[order->pod]->meta;
    send_event(replay, (struct event){.kind = EVENT_BIND_ANSWERED, .object = pod, .outcome = BIND_DONE});
    put_pod(replay, job, order->pod, order->node);
    if (++job->bound < job->pod_count)
        return;

    const struct trace_job *row = trace_job(replay->trace, job->index);
    job->started_ms = replay->now_ms;
    job->ends_ms = replay->now_ms + job_run_ms(replay, row);
    job->ending = g_sequence_insert_sorted(replay->running, job, compare_ends, NULL);
    replay->load.waiting_jobs--;
    replay->load.used[outcome_size_class(row->size)] += row->size;
}

static uint32_t pool_of(const struct replay *replay, const struct pod_spec *pod)
{
    return cluster_find_node(replay->machine->cluster, pod->node)->pool->index;
}

static void job_stop(struct replay *replay, struct job *job)
{
    assert(job->ending); /* All its pods are bound in one step, so it is evicted only while it runs. */
    const struct trace_job *row = trace_job(replay->trace, job->index);
    for (uint32_t i = 0; i < job->pod_count; i++) {
        const struct pod_spec *pod = job->pods[i];
        outcome_charge(replay->outcome, row, pool_of(replay, pod), pod->shape->requests,
                       replay->now_ms - job->started_ms);
        send_object(replay, EVENT_DELETE, &pod->meta);
    }
    g_clear_pointer(&job->ending, g_sequence_remove);
    job->bound = 0;
    replay->load.used[outcome_size_class(row->size)] -= row->size;
    replay->last_change_ms = replay->now_ms;
}

static void job_end(struct replay *replay, struct job *job)
{
    job_stop(replay, job);
    send_object(replay, EVENT_DELETE, &job->group->meta);
    struct job_outcome *result = &replay->outcome->jobs[job->index];
    result->wait_ms = job->started_ms - job->group->meta.created_ms;
    result->run_ms = replay->now_ms - job->started_ms;
    result->pool = pool_of(replay, job->pods[0]);
    replay->jobs[job->index] = NULL;
    job_free(job);
    replay->ended++;
    if (replay->options->progress)
        replay->options->progress(replay->ended, replay->options->context);
}

/* A job that has overrun is over. Any other keeps no checkpoint, and starts again from nothing. */
static void job_evict(struct replay *replay, struct job *job, enum eviction_kind why)
{
    replay->outcome->evictions++;
    if (why == EVICTION_OVERRUN) {
        job_end(replay, job);
        return;
    }
    replay->outcome->lost_ms += (double)(replay->now_ms - job->started_ms) * trace_job(replay->trace, job->index)->size;
    job_stop(replay, job);
    job->attempt++;
    job_create_pods(replay, job);
}

static struct order order_from(const struct effect *effect)
{
    struct order order = {.kind = effect->kind, .why = effect->why, .node = effect->node};
    const struct object *object = effect->kind == EFFECT_REREAD_GROUP ? &effect->gang->key : &effect->pod->meta;
    char *rest;
    order.job = strtoul(object->name + strlen(JOB_PREFIX), &rest, 10);
    if (effect->kind != EFFECT_REREAD_GROUP) {
        order.pod = strtoul(rest + 1, NULL, 10);
        order.attempt = strtoul(object->uid, NULL, 10);
    }
    return order;
}

static void run_pass(struct replay *replay)
{
    const struct effects *effects = send_event(replay, (struct event){.kind = EVENT_PASS});
    g_array_set_size(replay->orders, 0);
    for (const struct effect *effect = effects->items; effect < effects->items + effects->count; effect++) {
        if (effect->kind == EFFECT_POD_WAITS && replay->autoscaler)
            autoscaler_note_waiting(replay->autoscaler, effect, replay->jobs[order_from(effect).job]->pool);
        if (effect->kind != EFFECT_BIND && effect->kind != EFFECT_EVICT && effect->kind != EFFECT_REREAD_GROUP)
            continue;
        struct order order = order_from(effect);
        g_array_append_val(replay->orders, order);
    }
    for (uint32_t i = 0; i < replay->orders->len; i++) {
        const struct order *order = &g_array_index(replay->orders, struct order, i);
        struct job *job = replay->jobs[order->job];
        if (job && order->kind == EFFECT_REREAD_GROUP)
            send_object(replay, EVENT_GROUP_REREAD, &job->group->meta);
        else if (job && job->attempt == order->attempt && order->kind == EFFECT_BIND)
            job_bind(replay, job, order);
        else if (job && job->attempt == order->attempt)
            job_evict(replay, job, order->why);
    }
}

static void measure_holds(struct replay *replay)
{
    struct totals idle;
    core_idle_held(replay->core, &idle);
    int column = cluster_column(core_cluster(replay->core), replay->machine->resource);
    replay->load.idle_held =
        column == NO_COLUMN ? 0 : (double)idle.of[column] / (double)resource_unit(replay->machine->resource);
}

/* In what its size counts, or without a size in all that it asks for. */
static bool is_within_share(struct replay *replay, const struct job *job)
{
    const struct cluster *cluster = core_cluster(replay->core);
    struct queue_view queue =
        core_view_queue(replay->core, cluster_find_pod(cluster, &job->pods[0]->meta)->gang->queue);
    amounts requests = job->pods[0]->shape->requests;
    const struct amount *size = amounts_find(requests, replay->machine->resource);
    SLICE_FOR_EACH (amount, requests) {
        int column = cluster_column(cluster, amount->name);
        if (column != NO_COLUMN && (size ? amount == size : amount->name != resource_pods()) &&
            queue.used->of[column] + queue.waiting->of[column] > queue.deserved.of[column])
            return false;
    }
    return true;
}

static struct job *next_to_end(const struct replay *replay)
{
    return g_sequence_is_empty(replay->running) ? NULL : g_sequence_get(g_sequence_get_begin_iter(replay->running));
}

static int64_t next_submission_ms(const struct replay *replay)
{
    bool is_over = replay->submitted == replay->trace->jobs->len;
    return is_over ? NEVER : EPOCH_MS + trace_job(replay->trace, replay->submitted)->submit_ms;
}

static void count_node_hours(struct replay *replay, int64_t until_ms)
{
    struct node_counts nodes = autoscaler_count_nodes(replay->autoscaler);
    replay->outcome->node_ms += (double)nodes.present * (double)(until_ms - replay->now_ms);
    replay->outcome->idle_node_ms += (double)nodes.idle * (double)(until_ms - replay->now_ms);
}

/* Moves the clock to the next instant at which anything happens. False if there is none. */
static bool advance(struct replay *replay)
{
    const struct job *job = next_to_end(replay);
    int64_t next_ms = MIN(next_submission_ms(replay), job ? job->ends_ms : NEVER);
    int64_t wake_at_ms = MIN(replay->wake_at_ms, replay->autoscaler ? autoscaler_next_ms(replay->autoscaler) : NEVER);
    if (next_ms == NEVER && (!replay->load.waiting_jobs || wake_at_ms > replay->last_change_ms + GIVE_UP_AFTER_MS))
        return false;
    int64_t until_ms = replay->options->until_ms ? EPOCH_MS + replay->options->until_ms : NEVER;
    next_ms = MIN(MIN(next_ms, wake_at_ms), until_ms);
    if (replay->autoscaler)
        count_node_hours(replay, next_ms);
    replay->now_ms = next_ms;
    outcome_record(replay->outcome, &replay->load, replay->now_ms - EPOCH_MS);
    return replay->now_ms < until_ms;
}

/* At the first instant of each share of the jobs at which any waits. */
static void sample_forecasts(struct replay *replay)
{
    uint64_t due = (uint64_t)replay->submitted * replay->options->plans / (replay->trace->jobs->len + 1) + 1;
    if (!replay->options->plans || !replay->load.waiting_jobs || due <= replay->plans_passed)
        return;
    replay->plans_passed = due;
    core_plan_line(replay->core);
    g_autoptr(GPtrArray) line = core_list_waiting(replay->core);
    for (guint i = 0; i < MIN(line->len, PLAN_DEPTH); i++) {
        const struct gang *gang = line->pdata[i];
        struct booking booking = core_view_booking(replay->core, gang);
        struct forecast_sample sample = {
            strtoul(gang->key.name + strlen(JOB_PREFIX), NULL, 10), replay->now_ms - EPOCH_MS,
            booking.start_ms == NEVER ? NEVER : booking.start_ms - EPOCH_MS, booking.start_is_guess};
        g_array_append_val(replay->forecasts, sample);
    }
}

static void run_instant(struct replay *replay)
{
    for (struct job *job; (job = next_to_end(replay)) && job->ends_ms <= replay->now_ms;)
        job_end(replay, job);
    uint32_t first = replay->submitted;
    while (next_submission_ms(replay) <= replay->now_ms)
        job_submit(replay, replay->submitted++);
    if (replay->autoscaler)
        autoscaler_run(replay->autoscaler, replay->now_ms);
    while (replay->wake_at_ms <= replay->now_ms)
        run_pass(replay);
    measure_holds(replay);
    sample_forecasts(replay);
    for (uint32_t i = first; i < replay->submitted; i++)
        replay->outcome->jobs[i].within_share = replay->jobs[i] && is_within_share(replay, replay->jobs[i]);
}

static void set_node(const struct node_spec *node, bool is_present, void *replay)
{
    send_object(replay, is_present ? EVENT_PUT : EVENT_DELETE, &node->meta);
}

static void build_cluster(struct replay *replay)
{
    const struct replay_options *options = replay->options;
    ARRAY_FOR_EACH (const struct object, object, replay->machine->objects)
        if (!options->autoscales || object->kind != OBJECT_NODE)
            send_object(replay, EVENT_PUT, object);
    if (options->autoscales)
        replay->autoscaler = autoscaler_create(
            replay->machine, core_cluster(replay->core),
            &(struct autoscaler_options){options->min_nodes, options->node_delay_ms, set_node, replay});
    replay->outcome->autoscales = options->autoscales;
    if (replay->options->one_queue)
        return;
    ARRAY_FOR_EACH (const char, name, replay->trace->queues.names) {
        if (cluster_find(core_cluster(replay->core), OBJECT_QUEUE, SYMBOL_NONE, name))
            continue;
        struct queue_spec *queue = object_create(sizeof *queue, OBJECT_QUEUE, NULL, name);
        queue->weight = 1;
        queue->reclaimable = true;
        send_object(replay, EVENT_PUT, &queue->meta);
        object_release(&queue->meta);
    }
}

struct outcome *replay_run(const struct trace *trace, const struct machine *machine, const struct policy *policy,
                           const struct replay_options *options)
{
    g_autoptr(owned_core) core = core_create(policy);
    g_autofree struct job **jobs = g_new0(struct job *, trace->jobs->len);
    g_autoptr(GSequence) running = g_sequence_new(NULL);
    g_autoptr(GHashTable) shapes = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)shape_release);
    g_autoptr(GArray) orders = g_array_new(false, false, sizeof(struct order));
    g_autoptr(GArray) forecasts = g_array_new(false, false, sizeof(struct forecast_sample));
    struct replay replay = {
        .trace = trace,
        .machine = machine,
        .options = options,
        .outcome = outcome_create(trace, machine),
        .core = core,
        .now_ms = EPOCH_MS,
        .jobs = jobs,
        .running = running,
        .shapes = shapes,
        .orders = orders,
        .forecasts = forecasts,
    };
    if (!options->autoscales) /* An autoscaler reads what the pods say. */
        core_silence(core);
    core_plan_on_request(core);
    build_cluster(&replay);
    do
        run_instant(&replay);
    while (advance(&replay));
    for (struct job *job; (job = next_to_end(&replay));)
        job_end(&replay, job);

    for (uint32_t i = 0; i < trace->jobs->len; i++)
        job_free(jobs[i]);
    autoscaler_destroy(replay.autoscaler);
    outcome_summarise(replay.outcome);
    forecasts_summarise(replay.outcome, forecasts);
    return replay.outcome;
}
