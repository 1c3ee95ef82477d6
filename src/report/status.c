#include "report/status.h"

#include "model/queue_rules.h"
#include "report/devices.h"
#include "report/explanation.h"
#include "report/figures.h"
#include "report/format.h"
#include "report/hints.h"
#include "report/pools.h"
#include "report/queue_warnings.h"
#include "report/reservations.h"
#include "report/running.h"

static const char *queue_state(const struct queue *queue)
{
    if (queue->orphaned || (queue->spec && queue->spec->meta.problem))
        return "Invalid";
    return queue->spec && queue->spec->closed ? "Closed" : "Open";
}

static int compare_columns(gconstpointer a, gconstpointer b)
{
    return symbol_compare((*(struct column *const *)a)->name, (*(struct column *const *)b)->name);
}

/* The resources that the queue has anything to do with, by name. The count of pods matters only under a limit. */
static GPtrArray *list_columns(const struct cluster *cluster, const struct queue_figures *queue)
{
    GPtrArray *columns = g_ptr_array_new();
    for (int i = 0; i < cluster->column_count; i++) {
        bool matters = queue->amounts[QUEUE_CAPABILITY].of[i] != UNLIMITED;
        for (int which = 0; which < QUEUE_AMOUNT_COUNT && cluster->columns[i].name != resource_pods(); which++)
            matters |= queue->amounts[which].of[i] > 0;
        if (matters)
            g_ptr_array_add(columns, (gpointer)&cluster->columns[i]);
    }
    g_ptr_array_sort(columns, compare_columns);
    return columns;
}

/* Against max-running, all that counts toward it. */
static const char *describe_running(struct arena *arena, const struct queue_figures *queue)
{
    int32_t most = queue->queue->spec ? queue->queue->spec->max_running : 0;
    return most ? arena_printf(arena, "%u/%d", queue->queue->running_gangs, most)
                : arena_printf(arena, "%u", queue->running_gangs);
}

static void add_pool_limit_rows(struct table *table, const struct cluster *cluster, const struct queue *queue)
{
    g_autoptr(owned_arena) arena = arena_create();
    SLICE_FOR_EACH (pool, queue->spec->pool_limits)
        SLICE_FOR_EACH (limit, pool->limit) {
            const char *resource = arena_printf(arena, "%s in %s", symbol_text(limit->name), symbol_text(pool->value));
            const char *used = format_amount(arena, limit->name, pool_limit_used(cluster, queue, pool, limit->name));
            const char *most = format_amount(arena, limit->name, limit->value);
            const char *cells[] = {NULL, NULL, NULL, NULL, resource, used, "-", "-", "-", "-", most};
            for (size_t i = 0; i < G_N_ELEMENTS(cells); i++)
                table_add(table, cells[i]);
        }
}

static void add_queue_rows(struct table *table, const struct cluster *cluster, const struct queue_figures *queue)
{
    static const enum queue_amount shown[] = {QUEUE_USED,     QUEUE_DESERVED, QUEUE_HELD,
                                              QUEUE_ADMITTED, QUEUE_WAITING,  QUEUE_CAPABILITY};
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) columns = list_columns(cluster, queue);
    for (guint row = 0; row < MAX(columns->len, 1); row++) {
        const struct column *column = row < columns->len ? columns->pdata[row] : NULL;
        table_add(table, row ? NULL : symbol_text(queue->queue->name));
        table_add(table, row ? NULL : queue_state(queue->queue));
        table_add(table, row ? NULL : describe_running(arena, queue));
        table_add(table, row ? NULL : arena_printf(arena, "%u", queue->waiting_gangs));
        table_add(table, column ? symbol_text(column->name) : "<none>");
        for (size_t i = 0; i < G_N_ELEMENTS(shown); i++) {
            wide_int amount = column ? queue->amounts[shown[i]].of[column - cluster->columns] : UNLIMITED;
            table_add(table, amount == UNLIMITED ? "-" : format_amount(arena, column->name, amount));
        }
    }
    if (queue->queue->spec)
        add_pool_limit_rows(table, cluster, queue->queue);
}

/* The snapshot's own core has placed the gangs that fit now, but nobody has bound them: they still wait. Until
 * core_show_unbound, the cluster says so too. */
static struct figures *gather_and_hide_unbound(const struct cluster_snapshot *snapshot)
{
    struct figures *figures = figures_gather(snapshot->core);
    core_hide_unbound(snapshot->core);
    ARRAY_FOR_EACH (struct queue_figures, queue, figures->queues)
        for (int i = 0; i < snapshot->cluster->column_count; i++) {
            queue->amounts[QUEUE_WAITING].of[i] += queue->amounts[QUEUE_USED].of[i] - queue->queue->used.of[i];
            queue->amounts[QUEUE_USED].of[i] = queue->queue->used.of[i];
        }
    return figures;
}

static void write_queues(struct page page, const struct figures *figures)
{
    g_autoptr(owned_table) table = table_create("QUEUE", "STATE", "RUNNING", "PENDING", "RESOURCE", "USED", "DESERVED",
                                                "HELD", "SET-ASIDE", "WAITING", "LIMIT", NULL);
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        add_queue_rows(table, figures->cluster, queue);
    page_table(page, "", table, NULL);
}

static void write_waiting(struct page page, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GArray) waiting = cluster_snapshot_list_waiting(snapshot, namespace);
    g_autoptr(GArray) running = snapshot_list_with_extra_members(snapshot, namespace);
    g_array_append_vals(waiting, running->data, running->len);
    g_autoptr(GByteArray) styles = g_byte_array_new();
    g_autoptr(owned_table) table =
        table_create("WAITING", "QUEUE", "BOUND", "PRIORITY", "WAITED", "START", "REASON", "MESSAGE", NULL);
    GARRAY_FOR_EACH (const struct summary, summary, waiting) {
        const struct group_status *status = summary->view.status;
        uint32_t extra = summary->extra.count;
        int64_t since_ms = extra ? summary->extra.since_ms : summary->view.waiting_since_ms;
        bool fits = summary->state == GANG_FITS_NOW;
        table_add(table, gang_shown_name(arena, summary->gang, !namespace));
        table_add(table, symbol_text(summary->gang->queue->name));
        table_printf(table, "%u/%u", status->bound, extra ? status->bound + extra : status->quorum);
        table_printf(table, "%d", summary->view.priority);
        table_add(table, since_ms == NEVER ? "-" : format_span(arena, snapshot->now_ms - since_ms));
        table_printf(table, "%s%s", fits ? "now" : format_until(arena, status->expected_start_ms, snapshot->now_ms),
                     !fits && status->start_is_guess ? " (guess)" : "");
        table_add(table, fits ? summary_state_name(summary->state) : summary->reason);
        const char *hint = hint_of_missing_pods(snapshot, summary->gang, false, arena);
        table_add(table, hint    ? arena_printf(arena, "%s; %s", summary->message, hint)
                         : extra ? arena_printf(arena, "runs, with %s waiting: %s",
                                                format_count(arena, extra, "extra member"), summary->message)
                                 : summary->message);
        enum style style = summary_style(summary);
        g_byte_array_append(styles, &(guint8){style == STYLE_WAITING ? STYLE_PLAIN : style}, 1);
    }
    page_break(page);
    if (waiting->len)
        page_table(page, "", table, styles);
    else if (namespace)
        page_line(page, STYLE_PLAIN, "No gang is waiting in namespace %s; -A shows all namespaces.", namespace);
    else
        page_line(page, STYLE_PLAIN, "No gang is waiting.");
}

/* Each name once. The caller frees the array. */
static GPtrArray *list_held_nodes(const struct cluster *cluster, const struct hold_view *hold)
{
    GPtrArray *names = g_ptr_array_new();
    SLICE_FOR_EACH (held, hold->pods)
        if (held == hold->pods.items || held[-1].node != held->node)
            g_ptr_array_add(names, (gpointer)symbol_text(cluster_node(cluster, held->node)->name));
    return names;
}

static void write_holds(struct page page, const struct cluster_snapshot *snapshot, const GArray *holds,
                        const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(owned_table) table = table_create("HOLD FOR", "QUEUE", "KIND", "NODES", "START", NULL);
    GARRAY_FOR_EACH (const struct hold_view, hold, holds) {
        if (!gang_is_in(hold->gang, namespace))
            continue;
        g_autoptr(GPtrArray) nodes = list_held_nodes(snapshot->cluster, hold);
        table_add(table, gang_shown_name(arena, hold->gang, !namespace));
        table_add(table, symbol_text(hold->gang->queue->name));
        table_printf(table, "%s%s", hold_kind_name(hold->kind), hold->is_eased ? " (peers pass)" : "");
        table_printf(table, "%u", nodes->len);
        table_add(table, format_until(arena, hold->expected_start_ms, snapshot->now_ms));
    }
    if (table_row_count(table)) {
        page_break(page);
        page_table(page, "", table, NULL);
    }
}

static void write_warnings(struct page page, const struct cluster *cluster)
{
    g_autoptr(GPtrArray) warnings = queue_warnings_of_all(cluster);
    if (warnings->len)
        page_break(page);
    ARRAY_FOR_EACH (const char, warning, warnings)
        page_line(page, STYLE_WAITING, "Warning: %s", warning);
}

void status_write_text(struct page page, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_figures) figures = gather_and_hide_unbound(snapshot);
    write_queues(page, figures);
    pools_write_text(page, snapshot->cluster);
    core_show_unbound(snapshot->core);
    device_classes_write_text(page, snapshot->cluster);
    write_waiting(page, snapshot, namespace);
    write_holds(page, snapshot, figures->holds, namespace);
    set_aside_write_text(page, snapshot, namespace);
    reservations_write_text(page, snapshot);
    write_warnings(page, snapshot->cluster);
}

static void write_queue_json(struct json_writer *writer, const struct cluster *cluster,
                             const struct queue_figures *queue)
{
    const struct queue *parent = queue->queue->parent;
    g_autoptr(GPtrArray) columns = list_columns(cluster, queue);
    json_begin_object(writer, NULL);
    json_write_string(writer, "name", symbol_text(queue->queue->name));
    json_write_string(writer, "parent", parent == cluster->root_queue ? NULL : symbol_text(parent->name));
    json_write_string(writer, "state", queue_state(queue->queue));
    json_write_integer(writer, "weight", queue->weight);
    json_write_integer(writer, "runningGangs", queue->running_gangs);
    json_write_integer(writer, "waitingGangs", queue->waiting_gangs);
    json_write_integer(writer, "extraMembersWaiting", queue->extra_members);
    if (queue->queue->spec && queue->queue->spec->max_running)
        json_write_integer(writer, "maxRunning", queue->queue->spec->max_running);
    pool_limits_write_json(writer, cluster, queue->queue);
    for (int which = 0; which < QUEUE_AMOUNT_COUNT; which++) {
        json_begin_object(writer, queue_amount_name(which));
        ARRAY_FOR_EACH (const struct column, column, columns) {
            wide_int amount = queue->amounts[which].of[column - cluster->columns];
            if (amount != UNLIMITED)
                json_write_double(writer, symbol_text(column->name), amount_in_units(column->name, amount));
        }
        json_end_object(writer);
    }
    json_end_object(writer);
}

static void write_hold_json(struct json_writer *writer, const struct cluster_snapshot *snapshot,
                            const struct hold_view *hold)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) nodes = list_held_nodes(snapshot->cluster, hold);
    json_begin_object(writer, NULL);
    json_write_string(writer, "namespace", symbol_text(hold->gang->key.namespace));
    json_write_string(writer, "name", gang_short_name(arena, hold->gang));
    gang_write_owner(writer, hold->gang, false);
    json_write_string(writer, "kind", hold_kind_name(hold->kind));
    json_write_boolean(writer, "peersPass", hold->is_eased);
    json_write_string(writer, "expectedStart", format_instant(arena, hold->expected_start_ms));
    json_begin_array(writer, "nodes");
    ARRAY_FOR_EACH (const char, name, nodes)
        json_write_string(writer, NULL, name);
    json_end_array(writer);
    json_end_object(writer);
}

static void write_summaries(struct json_writer *writer, const char *key, const GArray *summaries)
{
    json_begin_array(writer, key);
    GARRAY_FOR_EACH (const struct summary, summary, summaries) {
        json_begin_object(writer, NULL);
        summary_write_json(writer, summary);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void status_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(owned_figures) figures = gather_and_hide_unbound(snapshot);
    g_autoptr(GArray) waiting = cluster_snapshot_list_waiting(snapshot, namespace);
    json_write_string(writer, "time", format_instant(arena, snapshot->now_ms));
    json_begin_array(writer, "queues");
    ARRAY_FOR_EACH (const struct queue_figures, queue, figures->queues)
        write_queue_json(writer, snapshot->cluster, queue);
    json_end_array(writer);
    pools_write_json(writer, snapshot->cluster);
    core_show_unbound(snapshot->core);
    device_classes_write_json(writer, snapshot->cluster);
    write_summaries(writer, "waiting", waiting);
    g_autoptr(GArray) running = snapshot_list_with_extra_members(snapshot, namespace);
    write_summaries(writer, "withExtraMembers", running);

    json_begin_array(writer, "holds");
    GARRAY_FOR_EACH (const struct hold_view, hold, figures->holds)
        if (gang_is_in(hold->gang, namespace))
            write_hold_json(writer, snapshot, hold);
    json_end_array(writer);
    set_aside_write_json(writer, snapshot, namespace);
    reservations_write_json(writer, snapshot);
}
