#include "report/reservations.h"

#include "report/format.h"

enum { OVERLAPS_NAMED_MAX = 3 };

static const char *describe_queues(struct arena *arena, symbols queues)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (queue, queues)
        g_string_append_printf(text, "%s%s", text->len ? "," : "", symbol_text(*queue));
    return text->len ? arena_string(arena, text->str) : "<none>";
}

static const char *describe_overlaps(struct arena *arena, const struct reservation_status *status)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (uint32_t i = 0; i < MIN(status->overlaps.count, OVERLAPS_NAMED_MAX); i++)
        g_string_append_printf(text, "%s%s/%s", i ? ", " : "", status->overlaps.items[i].namespace,
                               status->overlaps.items[i].display_name);
    if (status->overlap_count > OVERLAPS_NAMED_MAX)
        g_string_append_printf(text, " and %u more", status->overlap_count - OVERLAPS_NAMED_MAX);
    return text->len ? arena_string(arena, text->str) : "<none>";
}

void reservations_write_text(struct page page, const struct cluster_snapshot *snapshot)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) specs = cluster_list(snapshot->cluster, OBJECT_RESERVATION);
    g_autoptr(owned_table) table =
        table_create("RESERVATION", "PHASE", "START", "END", "NODES", "QUEUES", "OVERLAPPING", NULL);
    ARRAY_FOR_EACH (const struct reservation_spec, spec, specs) {
        struct reservation_status status = core_view_reservation(snapshot->core, spec, arena, NULL);
        if (status.phase == RESERVATION_ENDED)
            continue;
        table_add(table, spec->meta.name);
        table_add(table, reservation_phase_name(status.phase));
        table_add(table, spec->start_ms ? format_instant(arena, spec->start_ms) : "-");
        table_add(table, spec->end_ms ? format_instant(arena, spec->end_ms) : "-");
        table_printf(table, "%u", status.nodes);
        table_add(table, describe_queues(arena, spec->queues));
        table_add(table, status.problem ? status.problem : describe_overlaps(arena, &status));
    }
    if (table_row_count(table)) {
        page_break(page);
        page_table(page, "", table, NULL);
    }
}

static void write_overlaps(struct json_writer *writer, const struct reservation_status *status)
{
    json_write_integer(writer, "overlappingGangs", status->overlap_count);
    json_begin_array(writer, "overlapping");
    SLICE_FOR_EACH (overlap, status->overlaps) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "namespace", overlap->namespace);
        json_write_string(writer, "name", overlap->name);
        json_write_string(writer, "displayName", overlap->display_name);
        json_write_string(writer, "queue", overlap->queue);
        json_write_integer(writer, "pods", overlap->pods);
        json_write_string(writer, "until", format_instant(status->arena, overlap->until_ms));
        json_write_string(writer, "notEvictedBecause", overlap->stays);
        json_end_object(writer);
    }
    json_end_array(writer);
}

void reservations_write_json(struct json_writer *writer, const struct cluster_snapshot *snapshot)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GPtrArray) specs = cluster_list(snapshot->cluster, OBJECT_RESERVATION);
    json_begin_array(writer, "reservations");
    ARRAY_FOR_EACH (const struct reservation_spec, spec, specs) {
        const struct bitset *nodes;
        struct reservation_status status = core_view_reservation(snapshot->core, spec, arena, &nodes);
        json_begin_object(writer, NULL);
        json_write_string(writer, "name", spec->meta.name);
        json_write_string(writer, "phase", reservation_phase_name(status.phase));
        json_write_string(writer, "message", status.problem);
        json_write_string(writer, "start", spec->start_ms ? format_instant(arena, spec->start_ms) : NULL);
        json_write_string(writer, "end", spec->end_ms ? format_instant(arena, spec->end_ms) : NULL);
        json_write_boolean(writer, "evict", spec->evicts);
        json_begin_array(writer, "queues");
        SLICE_FOR_EACH (queue, spec->queues)
            json_write_string(writer, NULL, symbol_text(*queue));
        json_end_array(writer);
        json_begin_array(writer, "nodes");
        BITSET_FOR_EACH (node, nodes)
            json_write_string(writer, NULL, symbol_text(cluster_node(snapshot->cluster, node)->name));
        json_end_array(writer);
        write_overlaps(writer, &status);
        json_end_object(writer);
    }
    json_end_array(writer);
}
