#include "report/metrics.h"

#include "model/queue_rules.h"
#include "report/figures.h"
#include "report/pools.h"
#include "sched/core/view.h"

#include <inttypes.h>

static const int64_t latency_limits_us[LATENCY_BUCKET_COUNT] = {
    100, 500, 1000, 5000, 10000, 25000, 50000, 100000, 250000, 1000000, 2500000, 10000000, 60000000, NEVER,
};

void latency_observe(struct latency_histogram *histogram, int64_t duration_us)
{
    int bucket = 0;
    while (duration_us > latency_limits_us[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum_us += duration_us;
}

/* A metric whose heading has been written, and whose samples follow. */
struct family {
    GString *out;
    const char *name;
};

/* Names and values in turn. A pair whose value is NULL is left out. */
#define LABELS NAMES

static struct family begin(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return (struct family){out, name};
}

static void append_label_value(GString *out, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    for (const char *at = valid; *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *at == '\n' ? 'n' : *at);
    }
}

static void put_part(struct family family, const char *suffix, const char *const *pairs, double value)
{
    g_string_append(g_string_append(family.out, family.name), suffix);
    bool opened = false;
    for (; pairs && pairs[0]; pairs += 2) {
        if (!pairs[1])
            continue;
        g_string_append_printf(family.out, "%c%s=\"", opened ? ',' : '{', pairs[0]);
        append_label_value(family.out, pairs[1]);
        g_string_append_c(family.out, '"');
        opened = true;
    }
    char number[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(family.out, "%s %s\n", opened ? "}" : "",
                           g_ascii_formatd(number, sizeof number, "%.15g", value));
}

static void put(struct family family, const char *const *pairs, double value)
{
    put_part(family, "", pairs, value);
}

static void put_only(GString *out, const char *name, const char *help, double value)
{
    put(begin(out, name, g_str_has_suffix(name, "_total") ? "counter" : "gauge", help), NULL, value);
}

struct buckets {
    const uint64_t *counts;
    const int64_t *limits; /* The last is NEVER. */
    int64_t sum;
    double per_second; /* The unit of the limits and the sum. */
};

static void put_histogram(struct family family, const char *size, struct buckets buckets)
{
    uint64_t count = 0;
    for (int i = 0; i == 0 || buckets.limits[i - 1] != NEVER; i++) {
        char limit[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";
        if (buckets.limits[i] != NEVER)
            g_ascii_formatd(limit, sizeof limit, "%g", (double)buckets.limits[i] / buckets.per_second);
        count += buckets.counts[i];
        put_part(family, "_bucket", LABELS("size", size, "le", limit), (double)count);
    }
    put_part(family, "_sum", LABELS("size", size), (double)buckets.sum / buckets.per_second);
    put_part(family, "_count", LABELS("size", size), (double)count);
}

static void put_latency(GString *out, const char *name, const char *help, const struct latency_histogram *histogram)
{
    put_histogram(begin(out, name, "histogram", help), NULL,
                  (struct buckets){histogram->counts, latency_limits_us, histogram->sum_us, G_USEC_PER_SEC});
}

static void write_process(GString *out, const struct process_metrics *process)
{
    put(begin(out, "muster_build_info", "gauge", "Always 1."), LABELS("version", MUSTER_VERSION), 1);
    put_only(out, "muster_leader", "1 if this replica decides.", process->leader);
    put_only(out, "muster_synced", "1 if this replica's view of the cluster is complete and current.", process->synced);
    put_only(out, "muster_dry_run", "1 if this replica writes nothing.", process->dry_run);
    put_only(out, "muster_usage_unstored", "1 while past use cannot be stored.", process->usage_is_unstored);
    if (process->dry_run) {
        struct family gangs = begin(out, "muster_dry_run_gangs_total", "counter", "Gangs, by who would start them.");
        put(gangs, LABELS("started_by", "both"), (double)process->shadow.agreed);
        put(gangs, LABELS("started_by", "muster"), (double)process->shadow.would_start);
        put(gangs, LABELS("started_by", "other"), (double)process->shadow.would_wait);
    }
    put_only(out, "muster_watch_events_total", "Changes received from the API server.", (double)process->watch_events);
    put_only(out, "muster_watch_errors_total", "Lists and watches that failed.", (double)process->watch_errors);
    put_only(out, "muster_relists_total", "Times that a kind was listed again.", (double)process->relists);
    put_latency(out, "muster_decision_duration_seconds", "One pass of the scheduler.", &process->decision);
    put_latency(out, "muster_binding_duration_seconds", "From the decision to a pod's confirmed binding.",
                &process->binding);

    struct family writes = begin(out, "muster_api_writes_total", "counter", "Writes sent to the API server.");
    SLICE_FOR_EACH (lane, process->lanes) {
        put(writes, LABELS("lane", lane->name, "result", "success"), (double)lane->succeeded);
        put(writes, LABELS("lane", lane->name, "result", "conflict"), (double)lane->conflicted);
        put(writes, LABELS("lane", lane->name, "result", "throttled"), (double)lane->throttled);
        put(writes, LABELS("lane", lane->name, "result", "error"), (double)lane->failed);
    }
    struct family queued = begin(out, "muster_api_writes_queued", "gauge", "Writes not yet answered.");
    SLICE_FOR_EACH (lane, process->lanes)
        put(queued, LABELS("lane", lane->name), (double)lane->queued);
}

static void write_waits(GString *out, const struct core_counters *counters)
{
    struct family waits = begin(out, "muster_gang_wait_seconds", "histogram", "How long started gangs had waited.");
    for (int i = 0; i < SIZE_CLASS_COUNT; i++) {
        uint32_t least = i ? size_class_limits[i - 1] + 1 : 1, most = size_class_limits[i];
        g_autofree char *size = i == SIZE_CLASS_COUNT - 1 ? g_strdup_printf("%u+", least)
                                : least == most           ? g_strdup_printf("%u", least)
                                                          : g_strdup_printf("%u-%u", least, most);
        put_histogram(waits, size,
                      (struct buckets){counters->effects.waits[i], wait_bucket_limits_ms,
                                       counters->effects.wait_sum_ms[i], SECOND_MS});
    }
}

static void write_counters(GString *out, const struct core_counters *counters)
{
    put_only(out, "muster_placement_attempts_total", "Tries to place a gang.", (double)counters->attempts);
    put_only(out, "muster_search_steps_total", "Work done in searching for nodes.", (double)counters->search_steps);
    put_only(out, "muster_preemption_searches_total", "Searches for victims.", (double)counters->preemption_searches);
    put_only(out, "muster_gangs_started_total", "Gangs whose quorum was placed.",
             (double)counters->effects.gangs_started);
    put_only(out, "muster_pods_placed_total", "Pods given a node.", (double)counters->effects.pods_placed);
    put_only(out, "muster_starts_undone_total", "Starts that could not be finished.",
             (double)counters->effects.starts_undone);
    struct family evictions = begin(out, "muster_evictions_total", "counter", "Pods that Muster set out to remove.");
    for (int kind = 0; kind < EVICTION_KIND_COUNT; kind++)
        put(evictions, LABELS("reason", eviction_kind_name(kind)), (double)counters->effects.evictions[kind]);
    write_waits(out, counters);
}

static void write_gangs(GString *out, const struct figures *figures)
{
    struct family waiting = begin(out, "muster_gangs_waiting", "gauge", "Gangs that wait for their quorum.");
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
        put(waiting, LABELS("reason", cause_name(cause)), figures->waiting_by_cause[cause]);
    waiting = begin(out, "muster_extra_members_waiting", "gauge", "Pods that wait in gangs that have their quorum.");
    for (int cause = CAUSE_NONE + 1; cause < CAUSE_COUNT; cause++)
        put(waiting, LABELS("reason", cause_name(cause)), figures->extra_members_by_cause[cause]);
    put_only(out, "muster_half_gangs", "Gangs with some members bound, and fewer than their quorum.",
             figures->half_gangs);

    uint32_t counts[HOLD_KIND_COUNT] = {0};
    GARRAY_FOR_EACH (const struct hold_view, hold, figures->holds)
        counts[hold->kind]++;
    struct family holds = begin(out, "muster_holds", "gauge", "Holds in force.");
    for (int kind = 0; kind < HOLD_KIND_COUNT; kind++)
        put(holds, LABELS("kind", hold_kind_name(kind)), counts[kind]);
}

static void put_resource(struct family family, const char *queue, const struct column *column, wide_int value)
{
    if (column->total_allocatable > 0)
        put(family, LABELS("queue", queue, "resource", symbol_text(column->name)),
            amount_in_units(column->name, value));
}

static void write_cluster(GString *out, const struct figures *figures)
{
    const struct cluster *cluster = figures->cluster;
    const struct column *columns = cluster->columns;
    put_only(out, "muster_nodes", "Nodes in the cluster.", bitset_count(&cluster->live_nodes));
    struct family family = begin(out, "muster_cluster_allocatable", "gauge", "What all nodes offer.");
    for (int i = 0; i < cluster->column_count; i++)
        put_resource(family, NULL, &columns[i], columns[i].total_allocatable);
    family = begin(out, "muster_cluster_free", "gauge", "What no pod has requested.");
    for (int i = 0; i < cluster->column_count; i++)
        put_resource(family, NULL, &columns[i], columns[i].total_free);
    family = begin(out, "muster_held_idle", "gauge", "What is free, and kept so by holds.");
    for (int i = 0; i < cluster->column_count; i++)
        put_resource(family, NULL, &columns[i], figures->idle_held.of[i]);
}

static void write_pools(GString *out, const struct cluster *cluster)
{
    g_autoptr(GPtrArray) pools = pools_gather(cluster);
    for (int is_free = 0; is_free < 2; is_free++) {
        struct family family = is_free ? begin(out, "muster_pool_free", "gauge", "What no pod has requested there.")
                                       : begin(out, "muster_pool_allocatable", "gauge", "What its usable nodes offer.");
        ARRAY_FOR_EACH (const struct pool_figures, pool, pools)
            for (int i = 0; i < cluster->column_count; i++) {
                symbol resource = cluster->columns[i].name;
                if (pool->allocatable.of[i] > 0)
                    put(family, LABELS("pool", symbol_text(pool->name), "resource", symbol_text(resource)),
                        amount_in_units(resource, (is_free ? pool->free.of : pool->allocatable.of)[i]));
            }
    }
}

static void put_pool_limits(struct family family, const struct cluster *cluster, const struct queue *queue, bool used)
{
    SLICE_FOR_EACH (pool, queue->spec->pool_limits)
        SLICE_FOR_EACH (limit, pool->limit)
            put(family,
                LABELS("queue", symbol_text(queue->name), "pool", symbol_text(pool->value), "resource",
                       symbol_text(limit->name)),
                amount_in_units(limit->name, used ? pool_limit_used(cluster, queue, pool, limit->name) : limit->value));
}

static void write_pool_limits(GString *out, const struct cluster *cluster)
{
    for (int used = 0; used < 2; used++) {
        struct family family = used ? begin(out, "muster_queue_pool_used", "gauge", "What counts toward that limit.")
                                    : begin(out, "muster_queue_pool_limit", "gauge", "The queue's limit in a pool.");
        ARRAY_FOR_EACH (const struct queue, queue, cluster->queues)
            if (queue->spec)
                put_pool_limits(family, cluster, queue, used);
    }
}

static void write_queue_amounts(GString *out, const struct figures *figures)
{
    static const char *const help[QUEUE_AMOUNT_COUNT] = {
        [QUEUE_USED] = "Requests of the queue's pods that have a node.",
        [QUEUE_DESERVED] = "The queue's fair share, given what all queues ask for.",
        [QUEUE_HELD] = "What holds claim for the queue's gangs.",
        [QUEUE_WAITING] = "Requests of the queue's waiting pods.",
        [QUEUE_ADMITTED] = "What is set aside for admitted groups whose pods have not come.",
        [QUEUE_CAPABILITY] = "The queue's limit, where it has one.",
    };
    for (int which = 0; which < QUEUE_AMOUNT_COUNT; which++) {
        g_autofree char *name = g_strconcat("muster_queue_", queue_amount_name(which), NULL);
        struct family family = begin(out, name, "gauge", help[which]);
        ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
            for (int i = 0; i < figures->cluster->column_count; i++)
                if (queue->amounts[which].of[i] != UNLIMITED)
                    put_resource(family, symbol_text(queue->queue->name), &figures->cluster->columns[i],
                                 queue->amounts[which].of[i]);
    }
}

static void write_queues(GString *out, const struct figures *figures, int64_t now_ms)
{
    write_queue_amounts(out, figures);
    struct family family = begin(out, "muster_queue_weight", "gauge", "The queue's weight.");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        put(family, LABELS("queue", symbol_text(queue->queue->name)), queue->weight);
    family = begin(out, "muster_queue_groups", "gauge", "PodGroups in the queue, by phase.");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        for (int phase = 0; phase < PHASE_COUNT; phase++)
            put(family, LABELS("queue", symbol_text(queue->queue->name), "phase", group_phase_name(phase)),
                queue->groups_in_phase[phase]);
    family = begin(out, "muster_queue_gangs_waiting", "gauge", "The queue's gangs that wait for their quorum.");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        put(family, LABELS("queue", symbol_text(queue->queue->name)), queue->waiting_gangs);
    family = begin(out, "muster_queue_extra_members_waiting", "gauge", "Pods that wait in its gangs that run.");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        put(family, LABELS("queue", symbol_text(queue->queue->name)), queue->extra_members);
    family = begin(out, "muster_queue_oldest_wait_seconds", "gauge", "The longest wait among gangs that could fit.");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        put(family, LABELS("queue", symbol_text(queue->queue->name)),
            (double)(now_ms - MIN(queue->oldest_since_ms, now_ms)) / SECOND_MS);
}

static void write_past_use(GString *out, const struct figures *figures, struct core *core, int64_t now_ms)
{
    g_autoptr(GArray) rows = core_usage_totals(core, now_ms);
    for (int is_lost = 0; is_lost <= 1; is_lost++) {
        struct family family =
            is_lost ? begin(out, "muster_queue_lost_seconds_total", "counter", "What evicted pods had used.")
                    : begin(out, "muster_queue_usage_seconds_total", "counter", "Requests times the time on a node.");
        const struct usage_row *row = (void *)rows->data, *end = row ? row + rows->len : NULL; /* By queue too. */
        ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues) {
            double sums[RESOURCE_COLUMNS_MAX] = {0};
            for (; row != end && symbol_compare(row->key[USAGE_QUEUE], queue->queue->name) <= 0; row++) {
                int column = cluster_column(figures->cluster, row->key[USAGE_RESOURCE]);
                if (row->key[USAGE_QUEUE] == queue->queue->name && column != NO_COLUMN)
                    sums[column] += is_lost ? row->lost : row->used;
            }
            for (int i = 0; i < figures->cluster->column_count; i++) {
                const struct column *column = &figures->cluster->columns[i];
                if (column->total_allocatable > 0 && column->name != resource_pods())
                    put(family, LABELS("queue", symbol_text(queue->queue->name), "resource", symbol_text(column->name)),
                        sums[i] * amount_in_units(column->name, 1));
            }
        }
    }
    struct family family = begin(out, "muster_queue_past_excess", "gauge", "Past use above its share, in shares.");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        put(family, LABELS("queue", symbol_text(queue->queue->name)), core_view_queue(core, queue->queue).past_excess);
}

void metrics_write(GString *out, const struct process_metrics *process, struct core *core, int64_t now_ms)
{
    write_process(out, process);
    if (!core)
        return;
    struct core_counters counters = core_counters(core);
    write_counters(out, &counters);
    if (!process->leader)
        return;
    g_autoptr(owned_figures) figures = figures_gather(core);
    write_gangs(out, figures);
    write_cluster(out, figures);
    write_pools(out, figures->cluster);
    write_queues(out, figures, now_ms);
    write_pool_limits(out, figures->cluster);
    write_past_use(out, figures, core, now_ms);
}
