#include "report/running.h"

#include "report/format.h"
#include "report/hints.h"

#include <stdlib.h>

enum { NODES_NAMED_MAX = 4 };

/* It lies in an arena. */
struct holding {
    uint32_t pods;
    amounts requests;
    symbols nodes; /* Each once, by name. */
};

static bool runs(const struct pod *pod)
{
    return pod->node && pod_is_bound(pod);
}

static int compare_symbols(const void *a, const void *b)
{
    return symbol_compare(*(const symbol *)a, *(const symbol *)b);
}

static struct holding sum_up(const struct gang *gang, struct arena *arena)
{
    struct holding holding = {0};
    g_autoptr(GHashTable) nodes = g_hash_table_new(NULL, NULL);
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link) {
        if (!runs(pod))
            continue;
        holding.pods++;
        if (g_hash_table_add(nodes, pod->node))
            *SLICE_APPEND(arena, holding.nodes) = pod->node->name;
        SLICE_FOR_EACH (request, pod->spec->shape->requests) {
            struct amount *sum = (struct amount *)amounts_find(holding.requests, request->name);
            if (sum)
                sum->value = saturating_add(sum->value, request->value);
            else
                *SLICE_APPEND(arena, holding.requests) = *request;
        }
    }
    amounts_sort(holding.requests);
    if (holding.nodes.count)
        qsort(holding.nodes.items, holding.nodes.count, sizeof(symbol), compare_symbols);
    return holding;
}

static bool is_running(const struct cluster_snapshot *snapshot G_GNUC_UNUSED, const struct gang *gang)
{
    return gang_find_member(gang, runs);
}

static bool has_set_aside(const struct cluster_snapshot *snapshot, const struct gang *gang)
{
    return core_view_gang(snapshot->core, gang).set_aside.count;
}

static GPtrArray *list_gangs(const struct cluster_snapshot *snapshot, const char *namespace,
                             bool (*test)(const struct cluster_snapshot *, const struct gang *))
{
    GPtrArray *gangs = g_ptr_array_new();
    LIST_FOR_EACH (struct gang, gang, &snapshot->cluster->gangs, link)
        if (gang_is_in(gang, namespace) && test(snapshot, gang))
            g_ptr_array_add(gangs, gang);
    gangs_sort(gangs);
    return gangs;
}

static const char *describe_amounts(struct arena *arena, amounts list, bool only_accelerators)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (amount, list)
        if (!only_accelerators || resource_is_accelerator(amount->name))
            g_string_append_printf(text, "%s%s %s", text->len ? ", " : "",
                                   format_amount(arena, amount->name, amount->value), symbol_text(amount->name));
    return text->len ? arena_string(arena, text->str) : "-";
}

static const char *describe_nodes(struct arena *arena, const struct gang *gang, symbols nodes)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < MIN(nodes.count, NODES_NAMED_MAX); i++)
        g_string_append_printf(text, "%s%s", i ? "," : "", symbol_text(nodes.items[i]));
    if (nodes.count > NODES_NAMED_MAX)
        g_string_append_printf(text, " and %u more", nodes.count - NODES_NAMED_MAX);
    const char *failure = hint_of_failed_nodes(gang, arena);
    return arena_printf(arena, "%s%s%s", text->str, failure ? "; " : "", failure ? failure : "");
}

void running_write_text(struct page page, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) gangs = list_gangs(snapshot, namespace, is_running);
    g_autoptr(owned_table) table = table_create("RUNNING", "QUEUE", "PODS", "GPUS", "RAN", "END", "NODES", NULL);
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct holding holding = sum_up(gang, arena);
        struct booking run = core_view_run(snapshot->core, gang);
        table_add(table, gang_shown_name(arena, gang, !namespace));
        table_add(table, symbol_text(gang->queue->name));
        table_printf(table, "%u", holding.pods);
        table_add(table, describe_amounts(arena, holding.requests, true));
        table_add(table, format_span(arena, snapshot->now_ms - run.start_ms));
        table_printf(table, "%s%s", format_until(arena, run.end_ms, snapshot->now_ms),
                     run.end_ms != NEVER && run.end_is_guess ? " (guess)" : "");
        table_add(table, describe_nodes(arena, gang, holding.nodes));
    }
    page_break(page);
    if (gangs->len)
        page_table(page, "", table, NULL);
    else
        page_line(page, STYLE_PLAIN, "No gang is running%s%s.", namespace ? " in namespace " : "",
                  namespace ? namespace : "");
}

static void begin_gang(struct json_writer *writer, const struct gang *gang, amounts list, struct arena *arena)
{
    json_begin_object(writer, NULL);
    json_write_string(writer, "kind", gang_kind(gang));
    json_write_string(writer, "namespace", symbol_text(gang->key.namespace));
    json_write_string(writer, "name", gang_short_name(arena, gang));
    gang_write_owner(writer, gang, false);
    json_write_string(writer, "queue", symbol_text(gang->queue->name));
    json_begin_object(writer, "resources");
    SLICE_FOR_EACH (amount, list)
        json_write_double(writer, symbol_text(amount->name), amount_in_units(amount->name, amount->value));
    json_end_object(writer);
}

void running_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) gangs = list_gangs(snapshot, namespace, is_running);
    json_begin_array(writer, "running");
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct holding holding = sum_up(gang, arena);
        struct booking run = core_view_run(snapshot->core, gang);
        begin_gang(writer, gang, holding.requests, arena);
        json_write_integer(writer, "bound", holding.pods);
        json_write_string(writer, "start", format_instant(arena, run.start_ms));
        json_write_string(writer, "end", format_instant(arena, run.end_ms));
        json_write_boolean(writer, "endIsGuess", run.end_ms != NEVER && run.end_is_guess);
        json_write_string(writer, "nodeFailure", hint_of_failed_nodes(gang, arena));
        json_begin_array(writer, "nodes");
        SLICE_FOR_EACH (node, holding.nodes)
            json_write_string(writer, NULL, symbol_text(*node));
        json_end_array(writer);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void set_aside_write_text(struct page page, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) gangs = list_gangs(snapshot, namespace, has_set_aside);
    if (!gangs->len)
        return;
    g_autoptr(owned_table) table = table_create("SET ASIDE FOR", "QUEUE", "BOUND", "UNUSED MINRESOURCES", NULL);
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        struct gang_view view = core_view_gang(snapshot->core, gang);
        table_add(table, gang_shown_name(arena, gang, !namespace));
        table_add(table, symbol_text(gang->queue->name));
        table_printf(table, "%u/%u", view.status->bound, view.status->quorum);
        table_add(table, describe_amounts(arena, view.set_aside, false));
    }
    page_break(page);
    page_table(page, "", table, NULL);
}

void set_aside_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot, const char *namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) gangs = list_gangs(snapshot, namespace, has_set_aside);
    json_begin_array(writer, "setAside");
    ARRAY_FOR_EACH (const struct gang, gang, gangs) {
        begin_gang(writer, gang, core_view_gang(snapshot->core, gang).set_aside, arena);
        json_end_object(writer);
    }
    json_end_array(writer);
}
