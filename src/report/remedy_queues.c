/* Changes to queues: to their limits, their rules and their state. */
#include "model/queue_rules.h"
#include "report/remedies.h"

static void add_clause(GString *text, const char *format, ...) G_GNUC_PRINTF(2, 3);
static void add_clause(GString *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(g_string_append(text, text->len ? ", and " : "raise "), format, arguments);
    va_end(arguments);
}

/* What the gang asks, with the first `rivals` gangs in line that are in the queue. Returns how many gangs that is. */
static uint32_t sum_demands(const struct trial *trial, const struct queue *queue, uint32_t rivals, struct totals *sum)
{
    const struct cluster_snapshot *snapshot = trial->snapshot;
    uint32_t gangs = 1;
    gang_demand(snapshot->cluster, trial->gang, sum);
    for (guint place = 0; place < rivals; place++) {
        const struct gang *rival = snapshot->line->pdata[place];
        if (rival == trial->gang || !queue_is_within(rival->queue, queue))
            continue;
        struct totals demand;
        gang_demand(snapshot->cluster, rival, &demand);
        for (int i = 0; i < snapshot->cluster->column_count; i++)
            sum->of[i] += sum->of[i] ? demand.of[i] : 0;
        gangs++;
    }
    return gangs;
}

struct raising {
    struct trial *trial;
    const struct queue *queue;
    struct arena *arena; /* Of the queue's copy. */
    struct totals demand;
    GString *text;
};

/* Of the capability, or with `pool` of that limit. */
static amounts raise_limits(const struct raising *raising, amounts old, const struct pool_limit *pool)
{
    const struct cluster *cluster = raising->trial->snapshot->cluster;
    struct queue_view view = core_view_queue(raising->trial->snapshot->core, raising->queue);
    amounts raised;
    SLICE_RESERVE(raising->arena, raised, old.count);
    SLICE_FOR_EACH (limit, old) {
        int column = cluster_column(cluster, limit->name);
        struct amount *amount = SLICE_PUSH(raised);
        *amount = *limit;
        if (column == NO_COLUMN || !raising->demand.of[column])
            continue;
        wide_int used = pool ? pool_limit_used(cluster, raising->queue, pool, limit->name)
                             : view.used->of[column] + view.set_aside->of[column];
        amount->value = MAX(limit->value, saturate(used + raising->demand.of[column]));
        if (amount->value == limit->value)
            continue;
        add_clause(raising->text, "the %s %s of queue %s%s%s from ", symbol_text(limit->name),
                   pool ? "limit" : "capability", symbol_text(raising->queue->name), pool ? " in pool " : "",
                   pool ? symbol_text(pool->value) : "");
        amount_append(raising->text, limit->name, limit->value);
        amount_append(g_string_append(raising->text, " to "), limit->name, amount->value);
    }
    return raised;
}

/* To what the gang needs after the first `size` - 1 in line have had their turn. `told`, unless NULL, is told how. */
static void raise_quota(struct trial *trial, uint32_t size, const void *told)
{
    g_autoptr(GString) unread = g_string_new(NULL);
    bool has_started = gang_find_member(trial->gang, pod_is_allocated);
    for (const struct queue *queue = trial->gang->queue; queue; queue = queue->parent) {
        const struct queue_spec *spec = queue->spec;
        if (!spec)
            continue;
        struct queue_spec *copy = TRIAL_EDIT(trial, spec);
        struct raising raising = {trial, queue, copy->meta.arena, .text = told ? (GString *)told : unread};
        uint32_t gangs = sum_demands(trial, queue, size - 1, &raising.demand);
        copy->capability = raise_limits(&raising, spec->capability, NULL);

        struct pool_limit *limits = ARENA_NEW(raising.arena, struct pool_limit, spec->pool_limits.count);
        copy->pool_limits.items = limits;
        bool has_raised = false; /* Room in one pool is enough. */
        SLICE_FOR_EACH (pool, spec->pool_limits) {
            bool raises = !has_raised && snapshot_may_use_pool(trial->snapshot, trial->gang, pool->value);
            *limits =
                (struct pool_limit){pool->value, raises ? raise_limits(&raising, pool->limit, pool) : pool->limit};
            has_raised |= !amounts_are_equal(limits++->limit, pool->limit);
        }

        int32_t running = spec->max_running && !has_started ? (int32_t)(queue->running_gangs + gangs) : 0;
        copy->max_running = MAX(spec->max_running, running);
        if (copy->max_running != spec->max_running)
            add_clause(raising.text, "the max-running of queue %s from %d to %d", symbol_text(queue->name),
                       spec->max_running, copy->max_running);
    }
}

const char *remedy_by_quota(struct trial *trial, struct arena *arena)
{
    if (trial_cause(trial) != CAUSE_QUEUE_LIMIT && trial_cause(trial) != CAUSE_MAX_RUNNING)
        return NULL;
    uint32_t size = trial_least(trial, (struct knob){raise_quota, NULL, 1, trial->snapshot->line->len + 1});
    g_autoptr(GString) text = g_string_new(NULL);
    raise_quota(trial, MAX(size, 1), text);
    const char *nodes = size || !text->len ? NULL : remedy_by_nodes(trial, arena);
    trial_undo(trial, 0);
    if (nodes)
        return arena_printf(arena, "%s, and %s", text->str, nodes);
    return size && text->len ? arena_string(arena, text->str) : NULL;
}

static const char *by_admitting(struct trial *trial, struct arena *arena)
{
    symbol namespace = trial->gang->key.namespace;
    g_autoptr(GString) names = g_string_new(NULL);
    for (const struct queue *queue = trial->gang->queue; queue; queue = queue->parent) {
        if (!queue->spec || !queue->spec->namespaces.count || symbols_contain(queue->spec->namespaces, namespace))
            continue;
        ((struct queue_spec *)TRIAL_EDIT(trial, queue->spec))->namespaces = (symbols){0};
        g_string_append_printf(names, "%squeue %s", names->len ? " and " : "", symbol_text(queue->name));
    }
    return trial_helps(trial)
               ? arena_printf(arena, "add %s to the namespaces of %s", symbol_text(namespace), names->str)
               : NULL;
}

const char *remedy_by_queue(struct trial *trial, struct arena *arena)
{
    if (trial_cause(trial) == CAUSE_QUEUE_RULE)
        return by_admitting(trial, arena);
    if (trial_cause(trial) != CAUSE_QUEUE_UNAVAILABLE)
        return NULL;
    const struct queue *own = trial->gang->queue;
    if (!own->spec && own != trial->snapshot->cluster->default_queue) {
        struct queue_spec *spec = object_create(sizeof *spec, OBJECT_QUEUE, NULL, symbol_text(own->name));
        spec->weight = 1;
        g_ptr_array_add(trial->changes, spec);
        return trial_helps(trial) ? arena_printf(arena, "create the queue %s", symbol_text(own->name)) : NULL;
    }
    for (const struct queue *queue = own; queue; queue = queue->parent)
        if (queue->spec && queue->spec->closed) {
            ((struct queue_spec *)TRIAL_EDIT(trial, queue->spec))->closed = false;
            return trial_helps(trial) ? arena_printf(arena, "open the queue %s", symbol_text(queue->name)) : NULL;
        }
    return NULL;
}

static bool is_bound_to(const struct cluster *cluster, const struct queue *queue, const struct pool *pool)
{
    return queue_affinity(queue)->required.count && queue_may_use(cluster, queue, pool->labels);
}

const struct queue *remedy_find_pool_owner(const struct trial *trial)
{
    const struct cluster *cluster = trial->snapshot->cluster;
    POOLS_FOR_EACH (pool, cluster, trial->outcome.pools)
        ARRAY_FOR_EACH (const struct queue, queue, cluster->queues)
            if (is_bound_to(cluster, queue, pool) && !is_bound_to(cluster, trial->gang->queue, pool))
                return queue;
    return NULL;
}

const char *remedy_by_pools(struct trial *trial, struct arena *arena)
{
    const struct queue *queue = trial->gang->queue->rules.affinity_of;
    if (!queue || !cause_lacks_nodes(trial_cause(trial)))
        return NULL;
    static const struct pool_affinity none;
    ((struct queue_spec *)TRIAL_EDIT(trial, queue->spec))->affinity = &none;
    return trial_helps(trial) && !remedy_find_pool_owner(trial)
               ? arena_printf(arena, "let queue %s use the pools that its affinity rules out", symbol_text(queue->name))
               : NULL;
}
