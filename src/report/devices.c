#include "report/devices.h"

#include "model/devices.h"
#include "report/figures.h"
#include "report/format.h"
#include "report/pools.h"

static void add_devices(pod_device_list *devices, const struct resource_claim *claim, struct arena *arena)
{
    if (!claim->allocation)
        return;
    SLICE_FOR_EACH (result, claim->allocation->results) {
        struct pod_device *device = SLICE_APPEND(arena, *devices);
        *device = (struct pod_device){
            .claim = arena_string(arena, claim->key.name),
            .request = arena_string(arena, symbol_text(result->request)),
            .driver = arena_string(arena, symbol_text(result->driver)),
            .pool = arena_string(arena, symbol_text(result->pool)),
            .device = arena_string(arena, symbol_text(result->device)),
            .admin_access = result->admin_access,
            .is_share = result->is_share,
        };
        SLICE_RESERVE(arena, device->consumed, result->consumed.count);
        SLICE_FOR_EACH (capacity, result->consumed)
            *SLICE_PUSH(device->consumed) = (struct named_quantity){arena_hold(arena, capacity->name), capacity->value};
    }
}

pod_device_list pod_devices_list(const struct cluster *cluster, const struct pod *pod, struct arena *arena)
{
    pod_device_list devices = {0};
    g_autoptr(GPtrArray) claims = pod->spec->devices ? devices_claims_of(cluster, pod) : NULL;
    ARRAY_FOR_EACH (const struct resource_claim, claim, claims)
        add_devices(&devices, claim, arena);
    return devices;
}

const char *pod_devices_describe(pod_device_list devices, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (device, devices) {
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", device->device);
        SLICE_FOR_EACH (capacity, device->consumed) {
            g_string_append(text, capacity == device->consumed.items ? " (" : ", ");
            quantity_append(text, capacity->value);
            g_string_append_printf(text, " %s", symbol_text(capacity->name));
        }
        g_string_append(text, device->consumed.count ? ")" : "");
    }
    return arena_string(arena, text->str);
}

void pod_devices_write_json(struct json_writer *writer, pod_device_list devices)
{
    g_autoptr(GString) text = g_string_new(NULL);
    json_begin_array(writer, "devices");
    SLICE_FOR_EACH (device, devices) {
        json_begin_object(writer, NULL);
        json_write_string(writer, "claim", device->claim);
        json_write_string(writer, "request", device->request);
        json_write_string(writer, "driver", device->driver);
        json_write_string(writer, "pool", device->pool);
        json_write_string(writer, "device", device->device);
        if (device->admin_access)
            json_write_boolean(writer, "adminAccess", true);
        if (device->is_share) {
            json_begin_object(writer, "consumedCapacity");
            SLICE_FOR_EACH (capacity, device->consumed) {
                quantity_append(g_string_truncate(text, 0), capacity->value);
                json_write_string(writer, symbol_text(capacity->name), text->str);
            }
            json_end_object(writer);
        }
        json_end_object(writer);
    }
    json_end_array(writer);
}

bool pod_waits_for_driver(const struct cluster *cluster, const struct pod *pod)
{
    g_autoptr(GPtrArray) claims = pod->spec->devices && !pod->spec->node ? devices_claims_of(cluster, pod) : NULL;
    ARRAY_FOR_EACH (const struct resource_claim, claim, claims)
        for (uint32_t i = 0; claim->allocation && !claim->chosen && i < claim->allocation->results.count; i++)
            SLICE_FOR_EACH (condition, claim->allocation->results.items[i].binding_conditions)
                if (!symbols_contain(claim->allocation->results.items[i].true_conditions, *condition))
                    return true;
    return false;
}

static const char *describe_requests(const struct resource_claim_spec *claim, struct arena *arena)
{
    g_autoptr(GString) text = g_string_new(NULL);
    SLICE_FOR_EACH (request, claim->requests)
        SLICE_FOR_EACH (wanted, request->alternatives) {
            g_string_append(text, !text->len ? "" : wanted == request->alternatives.items ? ", " : " or ");
            if (wanted->count == ALL_DEVICES)
                g_string_append(text, "all");
            else if (wanted->count > CLAIM_RESULTS_MAX)
                g_string_append_printf(text, "over %d", CLAIM_RESULTS_MAX);
            else
                g_string_append_printf(text, "%u", wanted->count);
            g_string_append_printf(text, " %s", symbol_text(wanted->class_name));
        }
    return arena_string(arena, text->str);
}

void claim_lines_add(claim_lines *lines, const struct cluster *cluster, const struct pod *pod, struct arena *arena)
{
    g_autoptr(GPtrArray) claims = pod->spec->devices ? devices_claims_of(cluster, pod) : NULL;
    ARRAY_FOR_EACH (const struct resource_claim, claim, claims) {
        pod_device_list devices = {0};
        add_devices(&devices, claim, arena);
        if (claim->spec || devices.count)
            *SLICE_APPEND(arena, *lines) =
                (struct claim_line){arena_string(arena, pod->spec->meta.name), arena_string(arena, claim->key.name),
                                    claim->spec ? describe_requests(claim->spec, arena) : "", devices};
    }
}

struct class_figures {
    const struct device_class_spec *spec;
    wide_int total, free;
};

/* The caller frees the array. */
static GArray *gather_classes(const struct cluster *cluster)
{
    GArray *classes = g_array_new(false, false, sizeof(struct class_figures));
    g_autoptr(GPtrArray) specs = cluster_list(cluster, OBJECT_DEVICE_CLASS);
    g_autoptr(GPtrArray) pools = specs->len ? pools_gather(cluster) : NULL;
    ARRAY_FOR_EACH (const struct device_class_spec, spec, specs) {
        struct class_figures class = {spec};
        int column = cluster_column(cluster, spec->resource);
        ARRAY_FOR_EACH (const struct pool_figures, pool, column == NO_COLUMN ? NULL : pools) {
            class.total += pool->allocatable.of[column];
            class.free += pool->free.of[column];
        }
        g_array_append_val(classes, class);
    }
    return classes;
}

void device_classes_write_text(struct page page, const struct cluster *cluster)
{
    g_autoptr(owned_arena) arena = arena_create();
    g_autoptr(GArray) classes = gather_classes(cluster);
    g_autoptr(owned_table) table = table_create("DEVICE CLASS", "STANDS FOR", "TOTAL", "FREE", NULL);
    GARRAY_FOR_EACH (const struct class_figures, class, classes) {
        table_add(table, class->spec->meta.name);
        table_add(table, class->spec->extended_resource ? symbol_text(class->spec->extended_resource) : "-");
        table_add(table, format_amount(arena, class->spec->resource, class->total));
        table_add(table, format_amount(arena, class->spec->resource, class->free));
    }
    if (classes->len) {
        page_break(page);
        page_table(page, "", table, NULL);
    }
}

void device_classes_write_json(struct json_writer *writer, const struct cluster *cluster)
{
    g_autoptr(GArray) classes = gather_classes(cluster);
    json_begin_array(writer, "deviceClasses");
    GARRAY_FOR_EACH (const struct class_figures, class, classes) {
        symbol extended = class->spec->extended_resource;
        json_begin_object(writer, NULL);
        json_write_string(writer, "name", class->spec->meta.name);
        json_write_string(writer, "extendedResourceName", extended ? symbol_text(extended) : NULL);
        json_write_double(writer, "total", amount_in_units(class->spec->resource, class->total));
        json_write_double(writer, "free", amount_in_units(class->spec->resource, class->free));
        json_end_object(writer);
    }
    json_end_array(writer);
}
