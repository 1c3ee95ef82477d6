#include "cli/simulate_cluster.h"

#include "api/manifests.h"
#include "api/syntax/quantity.h"
#include "base/error.h"

#include <string.h>

enum { GPUS_PER_NODE = 8, GENERATED_NODES = 32 };

void cluster_flags_clear(struct cluster_flags *flags)
{
    g_free(flags->resource);
    g_strfreev(flags->manifests);
    g_strfreev(flags->pools);
    g_strfreev(flags->extras);
}

bool simulate_check_range(const char *flag, int value, int most, GError **error)
{
    return value == UNSET || (value >= 1 && value <= most) || error_set(error, "%s must be 1 to %d", flag, most);
}

static bool is_requested_by_pods(const char *resource)
{
    return *resource && strcmp(resource, "pods") != 0;
}

static bool parse_count(const char *text, uint32_t most, uint32_t *count)
{
    guint64 number = 0;
    bool is_count = text && g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL);
    *count = number;
    return is_count;
}

/* NAME=NODES or NAME=NODESxSIZE. The name lives in the arena. */
static bool parse_pool(const char *text, struct arena *arena, struct trace_pool *pool)
{
    g_auto(GStrv) sides = g_strsplit(text, "=", 2);
    if (!sides[0] || !*sides[0] || !sides[1])
        return false;
    g_auto(GStrv) numbers = g_strsplit(sides[1], "x", 2);
    *pool = (struct trace_pool){arena_string(arena, sides[0])};
    return parse_count(numbers[0], MACHINE_NODES_MAX, &pool->nodes) &&
           (!numbers[1] || parse_count(numbers[1], TRACE_JOB_SIZE_MAX, &pool->node_size));
}

/* NAME or NAME=AMOUNT. The name lives in the arena. */
static bool parse_extra(const char *text, struct arena *arena, struct amount *extra)
{
    g_auto(GStrv) sides = g_strsplit(text, "=", 2);
    quantity amount = 0;
    if (!sides[0] || !is_requested_by_pods(sides[0]) ||
        (sides[1] && (quantity_parse(sides[1], &amount) || amount <= 0)))
        return false;
    extra->name = arena_symbol(arena, sides[0]);
    extra->value = quantity_amount(amount, extra->name);
    return true;
}

static bool check_pools(const struct cluster_flags *flags, struct arena *arena, GError **error)
{
    uint32_t nodes = 0;
    for (char **text = flags->pools; text && *text; text++) {
        struct trace_pool pool;
        if (!parse_pool(*text, arena, &pool))
            return error_set(error, "--pool %s: want NAME=NODES or NAME=NODESxSIZE, such as h100=16x8", *text);
        if ((nodes += pool.nodes) > MACHINE_NODES_MAX)
            return error_set(error, "--pool gives more than %d nodes", MACHINE_NODES_MAX);
    }
    return !flags->pools || flags->nodes == UNSET || error_set(error, "give either --nodes or --pool");
}

static bool check_extras(const struct cluster_flags *flags, struct arena *arena, GError **error)
{
    amounts seen = {0};
    for (char **text = flags->extras; text && *text; text++) {
        struct amount extra;
        if (!parse_extra(*text, arena, &extra))
            return error_set(error, "--extra-resource %s: want NAME or NAME=AMOUNT, such as memory=512Gi", *text);
        if (amounts_find(seen, extra.name))
            return error_set(error, "--extra-resource names %s twice", symbol_text(extra.name));
        if (seen.count == TRACE_EXTRAS_MAX)
            return error_set(error, "--extra-resource may be given at most %d times", TRACE_EXTRAS_MAX);
        *SLICE_APPEND(arena, seen) = extra;
    }
    return true;
}

bool cluster_flags_check(const struct cluster_flags *flags, GError **error)
{
    g_autoptr(owned_arena) arena = arena_create();
    if (flags->resource && !is_requested_by_pods(flags->resource))
        return error_set(error, "--resource must name something that pods request, such as amd.com/gpu");
    return simulate_check_range("--nodes", flags->nodes, MACHINE_NODES_MAX, error) &&
           simulate_check_range("--node-size", flags->node_size, TRACE_JOB_SIZE_MAX, error) &&
           check_pools(flags, arena, error) && check_extras(flags, arena, error);
}

amounts cluster_flags_extras(const struct cluster_flags *flags, struct arena *arena)
{
    amounts extras = {0};
    for (char **text = flags->extras; text && *text; text++)
        parse_extra(*text, arena, SLICE_APPEND(arena, extras));
    return extras;
}

static bool add_manifests(struct machine *machine, char **paths, const struct config *config, GError **error)
{
    g_autoptr(owned_manifests) manifests = manifests_create(config);
    for (; *paths; paths++)
        manifests_read(manifests, *paths);
    manifests_finish(manifests, HOUR_MS);
    if (manifests->problems->len)
        return error_set(error, "%s", (const char *)manifests->problems->pdata[0]);
    ARRAY_FOR_EACH (const struct object, object, manifests->objects)
        machine_add(machine, object);
    return true;
}

static bool add_pools(struct machine *machine, char **texts, uint32_t node_size, GError **error)
{
    if (!machine->cluster->pool_labels.count)
        return error_set(error, "--pool needs a label in poolLabels");
    for (struct trace_pool pool; *texts && parse_pool(*texts, machine->arena, &pool); texts++)
        machine_add_nodes(machine, pool.name, pool.nodes, pool.node_size ? pool.node_size : node_size);
    return true;
}

static bool add_plain_nodes(struct machine *machine, const struct cluster_flags *flags, const struct trace *trace,
                            GError **error)
{
    SLICE_FOR_EACH (extra, machine->extras)
        if (!extra->value)
            return error_set(error, "--extra-resource %s needs =AMOUNT: what a node has", symbol_text(extra->name));
    uint32_t size = !trace || strcmp(trace->resource, TRACE_GPU_RESOURCE) == 0 ? GPUS_PER_NODE : 1;
    if (flags->node_size != UNSET)
        size = flags->node_size;
    else if (trace && trace->nodes)
        size = CLAMP(trace->processors / trace->nodes, 1, TRACE_JOB_SIZE_MAX);
    if (flags->pools)
        return add_pools(machine, flags->pools, size, error);

    uint32_t count = GENERATED_NODES;
    if (flags->nodes != UNSET)
        count = flags->nodes;
    else if (trace)
        count = trace->processors ? trace->processors / size : trace->nodes;
    if (!count || count > MACHINE_NODES_MAX)
        return error_set(error, "the trace does not give a cluster of 1 to %d nodes; give --nodes N, or Nodes with -f",
                         MACHINE_NODES_MAX);
    machine_add_nodes(machine, NULL, count, size);
    return true;
}

static bool check_beside_nodes(const struct machine *machine, const struct cluster_flags *flags, GError **error)
{
    SLICE_FOR_EACH (extra, machine->extras)
        if (extra->value)
            return error_set(error, "the manifests have Nodes, so give --extra-resource %s no amount",
                             symbol_text(extra->name));
    return (flags->nodes == UNSET && !flags->pools) ||
           error_set(error, "the manifests have Nodes, so leave out %s", flags->pools ? "--pool" : "--nodes");
}

static bool populate(struct machine *machine, const struct cluster_flags *flags, const struct trace *trace,
                     const struct config *config, GError **error)
{
    machine->extras = cluster_flags_extras(flags, machine->arena);
    if (amounts_find(machine->extras, machine->resource))
        return error_set(error, "--extra-resource %s is what jobs' sizes count", symbol_text(machine->resource));
    if (flags->manifests && !add_manifests(machine, flags->manifests, config, error))
        return false;
    if (machine->cluster->nodes->len)
        return check_beside_nodes(machine, flags, error) && machine_finish(machine, MAX(flags->node_size, 0), error);
    return add_plain_nodes(machine, flags, trace, error) && machine_finish(machine, 0, error);
}

struct machine *cluster_flags_build(const struct cluster_flags *flags, const struct trace *trace,
                                    const struct config *config, GError **error)
{
    const char *resource = trace ? trace->resource : TRACE_GPU_RESOURCE;
    g_autoptr(owned_machine) machine = machine_create(flags->resource ? flags->resource : resource, &config->policy);
    if (!populate(machine, flags, trace, config, error) || (trace && !machine_check_pools(machine, trace, error)))
        return NULL;
    return g_steal_pointer(&machine);
}
