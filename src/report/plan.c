#include "report/plan.h"

#include "base/text.h"
#include "report/devices.h"
#include "report/gangs.h"
#include "report/queue_warnings.h"
#include "report/table.h"
#include "sched/core/view.h"
#include "json/writer.h"

/* A binding or an eviction. Its texts lie in the plan's arena, since victims and their gangs leave the core. */
struct move {
    const char *namespace, *pod, *node;
    const char *gang;       /* A bound pod's group, or the gang that a victim leaves for. Empty if there is none. */
    const char *shown_gang; /* The same, as tables call it. */
    const char *message;
    pod_device_list devices; /* Of a bound pod. */
};

struct plan {
    struct core *core;
    struct arena *arena;
    GPtrArray *bindings, *evictions; /* struct move, in the order decided. */
    GPtrArray *gangs;                /* Those that are Muster's, by name. */
    GHashTable *focus;               /* Borrowed while the plan is made. */
    uint32_t foreign_pods;           /* Pending, and left to other schedulers. */
};

static bool is_in_focus(const struct plan *plan, const struct gang *gang)
{
    if (!plan->focus || !gang)
        return !plan->focus;
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
        if (g_hash_table_contains(plan->focus, pod->spec))
            return true;
    return gang->spec && g_hash_table_contains(plan->focus, gang->spec);
}

static void note_effect(const struct effect *effect, void *context)
{
    struct plan *plan = context;
    if (effect->kind != EFFECT_BIND && effect->kind != EFFECT_EVICT)
        return;
    bool binds = effect->kind == EFFECT_BIND;
    const struct gang *gang = effect->gang;
    const struct pod *pod = binds ? cluster_find_pod(core_cluster(plan->core), &effect->pod->meta) : NULL;
    if (binds)
        gang = pod ? pod->gang : NULL;
    if (!is_in_focus(plan, gang))
        return;
    g_autofree char *name = gang && !(binds && gang->lone) ? gang_name(gang) : NULL;
    struct move *move = ARENA_NEW(plan->arena, struct move, 1);
    move->namespace = arena_string(plan->arena, symbol_text(effect->pod->meta.namespace));
    move->pod = arena_string(plan->arena, effect->pod->meta.name);
    move->node = arena_string(plan->arena, symbol_text(binds ? effect->node : effect->pod->node));
    move->gang = name ? arena_string(plan->arena, name) : "";
    move->shown_gang = name ? gang_shown_name(plan->arena, gang, true) : "<none>";
    move->message = effect->message ? arena_string(plan->arena, effect->message) : "";
    if (pod)
        move->devices = pod_devices_list(core_cluster(plan->core), pod, plan->arena);
    g_ptr_array_add(binds ? plan->bindings : plan->evictions, move);
}

struct plan *plan_make(const GPtrArray *objects, GHashTable *focus, const struct policy *policy, int64_t now_ms)
{
    struct plan *plan = g_new(struct plan, 1);
    *plan = (struct plan){core_create(policy), arena_create(),    g_ptr_array_new(),
                          g_ptr_array_new(),   g_ptr_array_new(), focus};
    core_put_all(plan->core, objects, now_ms);
    ARRAY_FOR_EACH (const struct object, object, objects) {
        const struct pod_spec *pod = (const struct pod_spec *)object;
        plan->foreign_pods += object->kind == OBJECT_POD && !pod->ours && !pod->node && pod->phase == POD_PENDING &&
                              (!focus || g_hash_table_contains(focus, object));
    }
    core_settle(plan->core, now_ms, note_effect, plan);
    LIST_FOR_EACH (struct gang, gang, &core_cluster(plan->core)->gangs, link)
        if (core_view_gang(plan->core, gang).status && is_in_focus(plan, gang))
            g_ptr_array_add(plan->gangs, gang);
    gangs_sort(plan->gangs);
    return plan;
}

GPtrArray *plan_warnings(const struct plan *plan)
{
    return queue_warnings_of_all(core_cluster(plan->core));
}

void plan_destroy(struct plan *plan)
{
    if (!plan)
        return;
    g_ptr_array_unref(plan->bindings);
    g_ptr_array_unref(plan->evictions);
    g_ptr_array_unref(plan->gangs);
    arena_destroy(plan->arena);
    core_destroy(plan->core);
    g_free(plan);
}

static const struct group_status *status_of(const struct plan *plan, const struct gang *gang)
{
    return core_view_gang(plan->core, gang).status;
}

static const char *message_of(const struct group_status *status)
{
    return status->reason.message ? status->reason.message : "";
}

static void append_section(GString *out, const struct table *table)
{
    if (!table_row_count(table))
        return;
    table_append(out, table);
    g_string_append_c(out, '\n');
}

static void append_moves(GString *out, const GPtrArray *moves, const char *pod_heading, const char *gang_heading)
{
    bool has_devices = false;
    ARRAY_FOR_EACH (const struct move, move, moves)
        has_devices |= move->devices.count > 0;
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(owned_table) table =
        table_create(pod_heading, "NODE", gang_heading, has_devices ? "DEVICES" : NULL, NULL);
    ARRAY_FOR_EACH (const struct move, move, moves) {
        table_printf(table, "%s/%s", move->namespace, move->pod);
        table_add(table, move->node);
        table_add(table, move->shown_gang);
        if (has_devices)
            table_add(table, move->devices.count ? pod_devices_describe(move->devices, arena) : "<none>");
    }
    append_section(out, table);
}

static void append_groups(GString *out, const struct plan *plan)
{
    g_autoptr(owned_table) table = table_create("GROUP", "PHASE", "MIN", "PODS", "BOUND", "REASON", NULL);
    ARRAY_FOR_EACH (const struct gang, gang, plan->gangs) {
        if (gang->lone)
            continue;
        const struct group_status *status = status_of(plan, gang);
        g_autofree char *name = gang_display_name(gang);
        table_add(table, name);
        table_add(table, group_phase_name(status->phase));
        table_printf(table, "%u", status->quorum);
        table_printf(table, "%u", status->members);
        table_printf(table, "%u", status->bound);
        table_add(table, cause_name(status->reason.cause));
    }
    append_section(out, table);
}

static void append_reasons(GString *out, const struct plan *plan)
{
    size_t before = out->len;
    ARRAY_FOR_EACH (const struct gang, gang, plan->gangs) {
        const struct group_status *status = status_of(plan, gang);
        if (!status->reason.cause)
            continue;
        g_autofree char *name = gang_display_name(gang);
        g_autofree char *line = g_strconcat(gang->lone ? "Pod " : "", name, " waits: ", message_of(status), NULL);
        text_append_printable(out, line);
        g_string_append_c(out, '\n');
    }
    g_string_append(out, out->len > before ? "\n" : "");
}

static uint32_t count_waiting(const struct plan *plan)
{
    uint32_t count = 0;
    ARRAY_FOR_EACH (const struct gang, gang, plan->gangs)
        LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link)
            count += pod_is_waiting(pod);
    return count;
}

void plan_append_table(GString *out, const struct plan *plan, const char *const *scheduler_names)
{
    g_autofree char *names = g_strjoinv(" or ", (char **)scheduler_names);
    if (!plan->gangs->len && !plan->evictions->len) {
        g_string_append_printf(out, "Nothing to plan: no Pod has the schedulerName %s.\n", names);
        return;
    }
    append_moves(out, plan->evictions, "EVICTED", "FOR");
    append_moves(out, plan->bindings, "POD", "GROUP");
    append_groups(out, plan);
    append_reasons(out, plan);
    if (plan->foreign_pods)
        g_string_append_printf(out, "Pending pods left out, since their schedulerName is not %s: %u.\n", names,
                               plan->foreign_pods);
    g_string_append_printf(out, "Pods: %u to bind, %u to evict, %u waiting.\n", plan->bindings->len,
                           plan->evictions->len, count_waiting(plan));
}

static void write_moves(struct json_writer *writer, const GPtrArray *moves, bool are_evictions)
{
    json_begin_array(writer, are_evictions ? "evictions" : "bindings");
    ARRAY_FOR_EACH (const struct move, move, moves) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "namespace", move->namespace);
        json_write_string(writer, "pod", move->pod);
        json_write_string(writer, "node", move->node);
        if (are_evictions) {
            json_write_string(writer, "for", move->gang);
            json_write_string(writer, "message", move->message);
        }
        if (move->devices.count)
            pod_devices_write_json(writer, move->devices);
        json_end_object(writer);
    }
    json_end_array(writer);
}

static void write_reason(struct json_writer *writer, const struct group_status *status)
{
    json_write_string(writer, "reason", cause_name(status->reason.cause));
    json_write_string(writer, "message", message_of(status));
}

static void write_group(struct json_writer *writer, const struct gang *gang, const struct group_status *status)
{
    json_begin_object(writer, NULL);
    json_write_string(writer, "namespace", symbol_text(gang->key.namespace));
    json_write_string(writer, "name", gang->key.name);
    if (gang->part) {
        json_write_string(writer, "podGroup", symbol_text(gang->part));
        json_write_string(writer, "replicaKey", symbol_text(gang->replica));
    }
    json_write_string(writer, "phase", group_phase_name(status->phase));
    write_reason(writer, status);
    json_write_integer(writer, "minMember", status->quorum);
    json_write_integer(writer, "pods", status->members);
    json_write_integer(writer, "bound", status->bound);
    json_end_object(writer);
}

static void write_waiting(struct json_writer *writer, const struct gang *gang, const struct group_status *status)
{
    LIST_FOR_EACH (const struct pod, pod, &gang->members, gang_link) {
        if (!pod_is_waiting(pod))
            continue;
        json_begin_object(writer, NULL);
        json_write_string(writer, "namespace", symbol_text(gang->key.namespace));
        json_write_string(writer, "pod", pod->spec->meta.name);
        json_write_string(writer, "group", gang->lone ? "" : gang->key.name);
        write_reason(writer, status);
        json_end_object(writer);
    }
}

void plan_append_json(GString *out, const struct plan *plan)
{
    struct json_writer writer = {.out = out, .indented = true};
    json_begin_object(&writer, NULL);
    write_moves(&writer, plan->bindings, false);
    write_moves(&writer, plan->evictions, true);
    json_begin_array(&writer, "groups");
    ARRAY_FOR_EACH (const struct gang, gang, plan->gangs)
        if (!gang->lone)
            write_group(&writer, gang, status_of(plan, gang));
    json_end_array(&writer);
    json_begin_array(&writer, "waiting");
    ARRAY_FOR_EACH (const struct gang, gang, plan->gangs)
        write_waiting(&writer, gang, status_of(plan, gang));
    json_end_array(&writer);
    json_end_object(&writer);
}
