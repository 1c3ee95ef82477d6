#include "report/overview.h"

#include "model/room.h"
#include "report/figures.h"
#include "report/format.h"
#include "report/status.h"
#include "sched/rules/taints.h"

#include <string.h>

enum { RUNNING_LISTED_MAX = 2000 };

static const char *gang_id(struct arena *arena, const struct gang *gang)
{
    return arena_printf(arena, "%s/%s", gang_kind(gang), gang_full_name(arena, gang));
}

const struct gang *overview_find_gang(const struct cluster_snapshot *snapshot, const char *id)
{
    g_autoptr(owned_arena) arena = arena_create();
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link)
        if (strstr(id, gang->key.name) && strcmp(id, gang_id(arena, gang)) == 0)
            return gang;
    return NULL;
}

void overview_write_gang(struct json_writer *writer, const struct cluster_snapshot *snapshot, const struct gang *gang,
                         bool with_remedies)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct explanation explanation = explanation_make(snapshot, gang, with_remedies, arena);
    explanation_write_json(writer, &explanation);
    json_begin_array(writer, "nodes");
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod->node)
            json_write_string(writer, NULL, symbol_text(pod->node->name));
    json_end_array(writer);
}

/* An accelerator if the queues use one, and otherwise what they use most. */
static int choose_column(const struct cluster *cluster, const char *wanted)
{
    int column = wanted ? cluster_column(cluster, symbol_find(wanted)) : NO_COLUMN;
    if (column != NO_COLUMN)
        return column;
    struct totals accelerators = {0};
    for (int i = 0; i < cluster->column_count; i++)
        if (strchr(symbol_text(cluster->columns[i].name), '/'))
            accelerators.of[i] = cluster->root_queue->used.of[i];
    column = dominant_column(cluster, &accelerators);
    return column != NO_COLUMN ? column : cluster_column(cluster, resource_cpu());
}

static int compare_symbols(gconstpointer a, gconstpointer b)
{
    return symbol_compare(*(const symbol *)a, *(const symbol *)b);
}

/* The label keys that divide the nodes into groups, by name. */
static GArray *list_levels(const struct cluster *cluster)
{
    g_autoptr(GHashTable) values_by_key = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_hash_table_unref);
    GArray *keys = g_array_new(false, false, sizeof(symbol));
    BITSET_FOR_EACH (index, &cluster->live_nodes)
        SLICE_FOR_EACH (label, cluster_node(cluster, index)->spec->labels) {
            GHashTable *values = g_hash_table_lookup(values_by_key, GUINT_TO_POINTER(label->key));
            if (!values) {
                values = g_hash_table_new(NULL, NULL);
                g_hash_table_insert(values_by_key, GUINT_TO_POINTER(label->key), values);
                g_array_append_val(keys, label->key);
            }
            g_hash_table_add(values, GUINT_TO_POINTER(label->value));
        }
    uint32_t nodes = bitset_count(&cluster->live_nodes);
    for (guint i = keys->len; i-- > 0;) {
        guint values =
            g_hash_table_size(g_hash_table_lookup(values_by_key, GUINT_TO_POINTER(g_array_index(keys, symbol, i))));
        if (values < 2 || values == nodes)
            g_array_remove_index_fast(keys, i);
    }
    g_array_sort(keys, compare_symbols);
    return keys;
}

static symbol choose_level(const struct cluster_snapshot *snapshot, symbols levels, const char *wanted)
{
    if (wanted && symbols_contain(levels, symbol_find(wanted)))
        return symbol_find(wanted);
    SLICE_FOR_EACH (level, core_policy(snapshot->core)->topology_levels)
        if (symbols_contain(levels, *level))
            return *level;
    SLICE_FOR_EACH (level, levels)
        if (g_str_has_suffix(symbol_text(*level), "rack"))
            return *level;
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link)
        if (symbols_contain(levels, gang_options(gang).required_topology))
            return gang_options(gang).required_topology;
    SLICE_FOR_EACH (level, snapshot->cluster->pool_labels)
        if (symbols_contain(levels, *level))
            return *level;
    symbol zone = symbol_find("topology.kubernetes.io/zone");
    return symbols_contain(levels, zone) ? zone : SYMBOL_NONE;
}

/* Why pods may keep off it, or NULL. Kubernetes marks a node that has failed with a taint. */
static const char *node_state(const struct node_spec *node)
{
    bool is_tainted = false;
    SLICE_FOR_EACH (taint, node->taints) {
        const char *key = symbol_text(taint->key);
        if (g_str_equal(key, "node.kubernetes.io/not-ready") || g_str_equal(key, "node.kubernetes.io/unreachable"))
            return "failed";
        is_tainted |= taint->effect != TAINT_PREFER_NO_SCHEDULE;
    }
    if (node->cordoned)
        return "cordoned";
    return is_tainted ? "tainted" : NULL;
}

/* With those that the snapshot's core would bind, which take room on the map too. */
static void write_pods(struct json_writer *writer, const struct node *node, struct arena *arena)
{
    json_begin_array(writer, "pods");
    LIST_FOR_EACH (struct pod, pod, &node->pods, node_link) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "name",
                          arena_printf(arena, "%s/%s", symbol_text(pod->spec->meta.namespace), pod->spec->meta.name));
        json_write_boolean(writer, "bound", pod->spec->node);
        json_write_boolean(writer, "terminating", pod->spec->meta.terminating);
        json_write_string(writer, "gang", pod->gang ? gang_id(arena, pod->gang) : NULL);
        json_write_string(writer, "gangName", pod->gang ? gang_shown_name(arena, pod->gang, true) : NULL);
        json_begin_object(writer, "requests");
        SLICE_FOR_EACH (request, pod->spec->shape->requests)
            json_write_string(writer, symbol_text(request->name), format_amount(arena, request->name, request->value));
        json_end_object(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void overview_write_node(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *name)
{
    g_autoptr(owned_arena) arena = arena_create();
    BITSET_FOR_EACH (index, &snapshot->cluster->live_nodes) {
        const struct node *node = cluster_node(snapshot->cluster, index);
        if (!g_str_equal(symbol_text(node->name), name))
            continue;
        json_begin_object(writer, "node");
        json_begin_array(writer, "taints");
        SLICE_FOR_EACH (taint, node->spec->taints)
            if (taint->effect != TAINT_PREFER_NO_SCHEDULE) {
                g_autofree char *text = taint_describe(taint);
                json_write_string(writer, NULL, text);
            }
        json_end_array(writer);
        write_pods(writer, node, arena);
        json_end_object(writer);
    }
}

/* Rows and not objects, since there are thousands: name, rack, allocatable, used, state, pods. */
static void write_nodes(struct json_writer *writer, const struct cluster *cluster, const struct column *column,
                        symbol level)
{
    BITSET_FOR_EACH (index, &cluster->live_nodes) {
        const struct node *node = cluster_node(cluster, index);
        const struct label *rack = labels_find(node->spec->labels, level);
        int64_t pods = 0;
        LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
            pods++;
        json_begin_array(writer, NULL);
        json_write_string(writer, NULL, symbol_text(node->name));
        json_write_string(writer, NULL, rack ? symbol_text(rack->value) : "");
        json_write_double(writer, NULL, amount_in_units(column->name, column->allocatable[index]));
        json_write_double(writer, NULL,
                          amount_in_units(column->name, (wide_int)column->allocatable[index] - column->free[index]));
        json_write_string(writer, NULL, node_state(node->spec));
        json_write_integer(writer, NULL, pods);
        json_end_array(writer);
    }
}

static void write_map(struct json_writer *writer, const struct cluster_snapshot *snapshot, struct map_choice choice)
{
    const struct cluster *cluster = snapshot->cluster;
    g_autoptr(GArray) keys = list_levels(cluster);
    symbols levels = {(symbol *)keys->data, keys->len};
    symbol level = choose_level(snapshot, levels, choice.level);
    json_write_string(writer, "level", symbol_text(level));
    json_begin_array(writer, "levels");
    SLICE_FOR_EACH (key, levels)
        json_write_string(writer, NULL, symbol_text(*key));
    json_end_array(writer);

    json_begin_array(writer, "resources");
    for (int i = 0; i < cluster->column_count; i++)
        if (cluster->columns[i].total_allocatable > 0)
            json_write_string(writer, NULL, symbol_text(cluster->columns[i].name));
    json_end_array(writer);

    int column = choose_column(cluster, choice.resource);
    symbol resource = column == NO_COLUMN ? resource_cpu() : cluster->columns[column].name;
    struct totals idle = {0};
    core_idle_held(snapshot->core, &idle);
    json_write_string(writer, "resource", symbol_text(resource));
    json_write_boolean(writer, "inBytes", resource_is_in_bytes(resource));
    json_write_double(writer, "heldIdle", column == NO_COLUMN ? 0 : amount_in_units(resource, idle.of[column]));
    json_begin_array(writer, "nodes");
    if (column != NO_COLUMN)
        write_nodes(writer, cluster, &cluster->columns[column], level);
    json_end_array(writer);
}

/* A gang's bar: when it runs, and how much of the resource it takes. */
struct run_bar {
    const struct gang *gang;
    struct booking booking;
    bool is_planned;
    wide_int amount;
};

static int compare_bars(gconstpointer a, gconstpointer b)
{
    const struct run_bar *first = a, *second = b;
    return first->amount != second->amount ? COMPARE(second->amount, first->amount)
                                           : gang_compare_names(first->gang, second->gang);
}

static GArray *list_bars(const struct cluster_snapshot *snapshot, int column)
{
    GArray *bars = g_array_new(false, false, sizeof(struct run_bar));
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link) {
        struct run_bar bar = {gang, core_view_booking(snapshot->core, gang)};
        if (bar.booking.start_ms == NEVER)
            continue;
        struct totals demand = {0};
        bar.is_planned = bar.booking.start_ms > snapshot->now_ms;
        if (bar.is_planned)
            gang_demand(snapshot->cluster, gang, &demand);
        LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
            totals_add(&demand, snapshot->cluster, pod->spec->shape->requests, pod->node && !bar.is_planned);
        bar.amount = demand.of[column];
        if (bar.amount > 0)
            g_array_append_val(bars, bar);
    }
    g_array_sort(bars, compare_bars);
    return bars;
}

/* Every planned gang, and the largest that run. */
static void write_timeline(struct json_writer *writer, const struct cluster_snapshot *snapshot,
                           struct map_choice choice)
{
    int column = choose_column(snapshot->cluster, choice.resource);
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GArray) bars = column == NO_COLUMN ? NULL : list_bars(snapshot, column);
    uint32_t running = 0;
    json_begin_array(writer, "timeline");
    for (guint i = 0; bars && i < bars->len; i++) {
        const struct run_bar *bar = &g_array_index(bars, struct run_bar, i);
        if (!bar->is_planned && ++running > RUNNING_LISTED_MAX)
            continue;
        json_begin_object(writer, NULL);
        json_write_string(writer, "id", gang_id(arena, bar->gang));
        json_write_string(writer, "displayName", gang_shown_name(arena, bar->gang, true));
        json_write_boolean(writer, "planned", bar->is_planned);
        json_write_string(writer, "start", format_instant(arena, bar->booking.start_ms));
        json_write_string(writer, "end", format_instant(arena, bar->booking.end_ms));
        json_write_boolean(writer, "startIsGuess", bar->booking.start_is_guess);
        json_write_boolean(writer, "endIsGuess", bar->booking.end_is_guess);
        json_write_double(writer, "amount", amount_in_units(snapshot->cluster->columns[column].name, bar->amount));
        json_end_object(writer);
    }
    json_end_array(writer);
}

void overview_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, struct map_choice choice)
{
    status_write_json(writer, snapshot, NULL);
    write_map(writer, snapshot, choice);
    write_timeline(writer, snapshot, choice);
}
