#include "sim/autoscaler.h"

#include "model/room.h"

#include <string.h>

/* The real one's defaults. */
#define SCAN_INTERVAL_MS (10 * SECOND_MS)
#define UNNEEDED_MS (10 * MINUTE_MS)

/* One of the machine's nodes. */
struct instance {
    const struct node *node; /* NULL for one that no job can use. */
    bool is_present, stays, is_needed;
    int64_t due_ms; /* When it comes, or when it is removed; or NEVER. */
    int64_t *free;  /* In a scan, by the machine's columns. */
};

struct waiting_pod {
    const struct pod_spec *spec; /* Retained. */
    const struct pool *pool;
    const struct node *nominated; /* The machine's, or NULL. */
};

struct autoscaler {
    const struct cluster *machine, *cluster;
    struct autoscaler_options options;
    struct arena *arena;
    SLICE(struct instance) instances; /* By the machine's index. */
    GTree *unschedulable;             /* struct waiting_pod, by name. */
    int64_t next_ms;
};

static int compare_names(gconstpointer a, gconstpointer b, gpointer unused G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void waiting_pod_free(gpointer data)
{
    object_release(&((struct waiting_pod *)data)->spec->meta);
    g_free(data);
}

static void set_present(struct autoscaler *autoscaler, struct instance *instance, bool is_present)
{
    instance->is_present = is_present;
    instance->due_ms = NEVER;
    autoscaler->options.set_node(instance->node->spec, is_present, autoscaler->options.context);
}

struct autoscaler *autoscaler_create(const struct machine *machine, const struct cluster *cluster,
                                     const struct autoscaler_options *options)
{
    struct arena *arena = arena_create();
    struct autoscaler *autoscaler = ARENA_NEW(arena, struct autoscaler, 1);
    *autoscaler = (struct autoscaler){machine->cluster,
                                      cluster,
                                      *options,
                                      arena,
                                      .unschedulable = g_tree_new_full(compare_names, NULL, NULL, waiting_pod_free),
                                      .next_ms = NEVER};
    uint32_t *kept = ARENA_NEW(arena, uint32_t, machine->cluster->pools->len);
    SLICE_RESERVE(arena, autoscaler->instances, machine->cluster->nodes->len);
    ARRAY_FOR_EACH (const struct node, node, machine->cluster->nodes) {
        struct instance *instance = SLICE_PUSH(autoscaler->instances);
        bool stays = !machine_can_use(machine, node->spec) || kept[node->pool->index]++ < options->min_nodes;
        *instance = (struct instance){node, .stays = stays, .due_ms = NEVER,
                                      .free = ARENA_NEW(arena, int64_t, machine->cluster->column_count)};
        if (stays)
            set_present(autoscaler, instance, true);
        instance->node = machine_can_use(machine, node->spec) ? node : NULL;
    }
    return autoscaler;
}

void autoscaler_destroy(struct autoscaler *autoscaler)
{
    if (!autoscaler)
        return;
    g_tree_destroy(autoscaler->unschedulable);
    arena_destroy(autoscaler->arena);
}

void autoscaler_note_pod(struct autoscaler *autoscaler, const struct pod_spec *pod)
{
    g_tree_remove(autoscaler->unschedulable, pod->meta.name);
    autoscaler->next_ms =
        MIN(autoscaler->next_ms, (autoscaler->cluster->now_ms / SCAN_INTERVAL_MS + 1) * SCAN_INTERVAL_MS);
}

void autoscaler_note_waiting(struct autoscaler *autoscaler, const struct effect *effect, const struct pool *pool)
{
    autoscaler_note_pod(autoscaler, effect->pod);
    if (!cause_lacks_nodes(effect->cause))
        return;
    object_retain(&effect->pod->meta);
    struct waiting_pod pod = {effect->pod, pool, cluster_find_node(autoscaler->machine, effect->node)};
    g_tree_insert(autoscaler->unschedulable, (gpointer)effect->pod->meta.name, g_memdup2(&pod, sizeof pod));
}

int64_t autoscaler_next_ms(const struct autoscaler *autoscaler)
{
    return autoscaler->next_ms;
}

static void take(const struct autoscaler *autoscaler, struct instance *instance, const struct shape *shape)
{
    instance->is_needed = true;
    SLICE_FOR_EACH (amount, shape->requests)
        if (cluster_column(autoscaler->machine, amount->name) != NO_COLUMN)
            instance->free[cluster_column(autoscaler->machine, amount->name)] -= amount->value;
}

static void count_bound(const struct autoscaler *autoscaler, struct instance *instance)
{
    const struct node *node = cluster_find_node(autoscaler->cluster, instance->node->name);
    instance->is_needed = false;
    room_copy_free(autoscaler->machine, instance->node->index, instance->free);
    if (node)
        LIST_FOR_EACH (struct pod, pod, &node->pods, node_link)
            take(autoscaler, instance, pod->spec->shape);
}

/* On a node that is there or on its way, or else on a new one. */
static bool place(struct autoscaler *autoscaler, const struct waiting_pod *pod, int64_t now_ms)
{
    struct instance *found = NULL;
    SLICE_FOR_EACH (instance, autoscaler->instances) {
        bool exists = instance->is_present || instance->due_ms != NEVER;
        if (!instance->node || (found && !exists) || (pod->pool && instance->node->pool != pod->pool) ||
            !room_fit_count_in(autoscaler->machine, instance->free, pod->spec->shape))
            continue;
        found = instance;
        if (exists)
            break;
    }
    if (found && !found->is_present && found->due_ms == NEVER)
        found->due_ms = now_ms + autoscaler->options.delay_ms;
    if (found)
        take(autoscaler, found, pod->spec->shape);
    return found;
}

static void place_waiting(struct autoscaler *autoscaler, int64_t now_ms)
{
    g_autoptr(GHashTable) without_room = g_hash_table_new(NULL, NULL);
    TREE_FOR_EACH (at, autoscaler->unschedulable) {
        const struct waiting_pod *pod = g_tree_node_value(at);
        if (pod->nominated && autoscaler->instances.items[pod->nominated->index].is_present)
            take(autoscaler, &autoscaler->instances.items[pod->nominated->index], pod->spec->shape);
    }
    TREE_FOR_EACH (at, autoscaler->unschedulable) {
        const struct waiting_pod *pod = g_tree_node_value(at);
        gpointer key = GSIZE_TO_POINTER(pod->spec->shape->digest);
        if (!pod->nominated && !g_hash_table_contains(without_room, key) && !place(autoscaler, pod, now_ms))
            g_hash_table_add(without_room, key);
    }
}

void autoscaler_run(struct autoscaler *autoscaler, int64_t now_ms)
{
    if (now_ms < autoscaler->next_ms)
        return;
    SLICE_FOR_EACH (instance, autoscaler->instances)
        if (instance->node)
            count_bound(autoscaler, instance);
    place_waiting(autoscaler, now_ms);
    autoscaler->next_ms = NEVER;
    SLICE_FOR_EACH (instance, autoscaler->instances) {
        if (instance->is_present)
            instance->due_ms =
                instance->is_needed || instance->stays ? NEVER : MIN(instance->due_ms, now_ms + UNNEEDED_MS);
        bool changes = instance->due_ms <= now_ms;
        if (changes)
            set_present(autoscaler, instance, !instance->is_present);
        autoscaler->next_ms = MIN(autoscaler->next_ms, changes ? now_ms + SCAN_INTERVAL_MS : instance->due_ms);
    }
}

struct node_counts autoscaler_count_nodes(const struct autoscaler *autoscaler)
{
    struct node_counts counts = {0};
    SLICE_FOR_EACH (instance, autoscaler->instances) {
        if (!instance->node || !instance->is_present)
            continue;
        counts.present++;
        counts.idle += !cluster_find_node(autoscaler->cluster, instance->node->name)->pods.first;
    }
    return counts;
}
