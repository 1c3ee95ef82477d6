#include "report/gangs.h"

#include "model/room.h"

#include <string.h>

bool gang_is_in(const struct gang *gang, const char *namespace)
{
    return !namespace || strcmp(symbol_text(gang->key.namespace), namespace) == 0;
}

const char *gang_kind(const struct gang *gang)
{
    return gang->lone ? "Pod" : "PodGroup";
}

const char *gang_full_name(struct arena *arena, const struct gang *gang)
{
    g_autofree char *name = gang_name(gang);
    return arena_string(arena, name);
}

const char *gang_short_name(struct arena *arena, const struct gang *gang)
{
    return gang_full_name(arena, gang) + strlen(symbol_text(gang->key.namespace)) + 1;
}

const char *gang_shown_name(struct arena *arena, const struct gang *gang, bool with_namespace)
{
    g_autofree char *name = gang_display_name(gang);
    return arena_string(arena, name + (with_namespace ? 0 : strlen(symbol_text(gang->key.namespace)) + 1));
}

void gang_write_owner(struct json_writer *writer, const struct gang *gang, bool with_namespace)
{
    g_autoptr(owned_arena) arena = arena_create();
    struct owner owner = gang_owner(gang);
    json_write_string(writer, "displayName", gang_shown_name(arena, gang, with_namespace));
    if (!owner.name) {
        json_write_null(writer, "owner");
        return;
    }
    json_begin_object(writer, "owner");
    json_write_string(writer, "apiVersion", symbol_text(owner.api_version));
    json_write_string(writer, "kind", symbol_text(owner.kind));
    json_write_string(writer, "name", symbol_text(owner.name));
    json_end_object(writer);
}

void gang_demand(const struct cluster *cluster, const struct gang *gang, struct totals *demand)
{
    int64_t lacking = gang_quorum(gang), task_sum = 0;
    if (gang->spec)
        SLICE_FOR_EACH (minimum, gang->spec->min_tasks)
            task_sum += minimum->count;
    lacking = MAX(lacking, task_sum);
    bool started = false;
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link) {
        lacking -= pod_is_allocated(pod);
        started |= pod_is_allocated(pod);
    }
    lacking = MAX(lacking, 1);
    *demand = (struct totals){0};
    LIST_FOR_EACH (struct pod, pod, &gang->members, gang_link)
        if (pod_is_waiting(pod) && lacking-- > 0)
            totals_add(demand, cluster, pod->spec->shape->requests, 1);
    for (int i = 0; gang->spec && !started && i < cluster->column_count; i++)
        demand->of[i] = MAX(demand->of[i], amounts_get(gang->spec->min_resources, cluster->columns[i].name));
}

int dominant_column(const struct cluster *cluster, const struct totals *totals)
{
    int dominant = NO_COLUMN;
    double largest = 0;
    for (int i = 0; i < cluster->column_count; i++) {
        double share = (double)totals->of[i] / (double)MAX(cluster->columns[i].total_allocatable, 1);
        if (share > largest) {
            largest = share;
            dominant = i;
        }
    }
    return dominant;
}
