/* ResourceSlices, DeviceClasses and DeviceTaintRules. */
#include "api/decode/devices.h"

#include <stdlib.h>
#include <string.h>

enum { SLICE_DEVICES_MAX = 128, SYMBOLS_OF_SLICE = 16, SYMBOLS_OF_ENTRY = 3 };

static quantity read_quantity_or(struct reader *reader, struct json value, quantity fallback)
{
    quantity result;
    return read_quantity(reader, value, &result) ? result : fallback;
}

named_quantities read_named_quantities(struct reader *reader, struct json map)
{
    named_quantities result;
    map = read_at_most(reader, read_map(reader, map), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, result, json_count(map));
    JSON_FOR_EACH_MEMBER (member, map) {
        struct json value = json_type(member) == JSON_OBJECT ? read_required(reader, member, "value") : member;
        *SLICE_PUSH(result) =
            (struct named_quantity){arena_symbol(reader->arena, json_key(member)), read_quantity_or(reader, value, 0)};
    }
    return result;
}

const char *read_as_json(struct reader *reader, struct json value)
{
    if (!json_count(value))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, value);
    return arena_string(reader->arena, text->str);
}

symbols read_device_selectors(struct reader *reader, struct json list, struct json *unknown)
{
    symbols result;
    list = read_at_most(reader, read_list(reader, list), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, result, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct json cel = read_member(reader, item, "cel");
        if (json_present(cel))
            *SLICE_PUSH(result) = read_symbol(reader, read_required(reader, cel, "expression"));
        else if (!unknown->parser)
            *unknown = item;
    }
    return result;
}

device_configs read_device_configs(struct reader *reader, struct json list, struct json *unknown)
{
    device_configs result;
    list = read_at_most(reader, read_list(reader, list), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, result, json_count(list));
    JSON_FOR_EACH (item, list) {
        const char *opaque = read_as_json(reader, read_typed(reader, read_member(reader, item, "opaque"), JSON_OBJECT));
        if (opaque)
            *SLICE_PUSH(result) = (struct device_config){read_symbols(reader, json_get(item, "requests")), opaque};
        else if (!unknown->parser)
            *unknown = item;
    }
    return result;
}

/* False if its effect bars nothing. Later releases may add effects, which by the API's rule are to be ignored. */
static bool read_device_taint(struct reader *reader, struct json value, struct taint *taint)
{
    struct json effect = read_required(reader, value, "effect");
    taint->key = read_symbol(reader, read_required(reader, value, "key"));
    taint->value = read_symbol(reader, json_get(value, "value"));
    taint->effect = json_string_is(effect, "NoExecute") ? TAINT_NO_EXECUTE : TAINT_NO_SCHEDULE;
    return json_string_is(effect, "NoExecute") || json_string_is(effect, "NoSchedule");
}

static void split_name(struct reader *reader, const char *key, symbol driver, symbol *domain, symbol *name)
{
    const char *slash = strchr(key, '/');
    g_autofree char *given = slash ? g_strndup(key, slash - key) : NULL;
    *domain = slash ? arena_symbol(reader->arena, given) : driver;
    *name = arena_symbol(reader->arena, slash ? slash + 1 : key);
}

/* False for a type that Muster lacks, such as a list. */
static bool read_attribute(struct reader *reader, struct json value, struct device_attribute *attribute)
{
    struct json number, flag, text, version;
    READ_FIELDS(reader, value, {"string", &text}, {"int", &number}, {"bool", &flag}, {"version", &version});
    if (json_present(number)) {
        attribute->type = ATTRIBUTE_INT;
        attribute->number = read_integer(reader, number, INT64_MIN, INT64_MAX, 0);
    } else if (json_present(flag)) {
        attribute->type = ATTRIBUTE_BOOL;
        attribute->number = read_boolean(reader, flag, false);
    } else {
        attribute->type = json_present(text) ? ATTRIBUTE_STRING : ATTRIBUTE_VERSION;
        attribute->text = read_symbol(reader, json_present(text) ? text : version);
        return json_present(text) || json_present(version);
    }
    return true;
}

static int compare_quantities(const void *a, const void *b)
{
    return COMPARE(*(const quantity *)a, *(const quantity *)b);
}

static void read_capacity(struct reader *reader, struct json value, struct device_capacity *capacity)
{
    struct json unasked, values, range;
    capacity->value = read_quantity_or(reader, read_required(reader, value, "value"), 0);
    READ_FIELDS(reader, json_get(value, "requestPolicy"), {"default", &unasked}, {"validValues", &values},
                {"validRange", &range});
    capacity->unasked = read_quantity_or(reader, unasked, capacity->value);
    capacity->least = read_quantity_or(reader, read_member(reader, range, "min"), 0);
    capacity->most = read_quantity_or(reader, json_get(range, "max"), QUANTITY_MAX);
    capacity->step = read_quantity_or(reader, json_get(range, "step"), 0);
    values = read_at_most(reader, read_list(reader, values), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, capacity->valid_values, json_count(values));
    JSON_FOR_EACH (item, values)
        *SLICE_PUSH(capacity->valid_values) = read_quantity_or(reader, item, 0);
    if (capacity->valid_values.count > 1)
        qsort(capacity->valid_values.items, capacity->valid_values.count, sizeof(quantity), compare_quantities);
}

static counter_sets read_counter_sets(struct reader *reader, struct json list, const char *name_key)
{
    counter_sets sets;
    list = read_at_most(reader, read_list(reader, list), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, sets, json_count(list));
    JSON_FOR_EACH (item, list) {
        struct counter_set *set = SLICE_PUSH(sets);
        set->name = read_symbol(reader, read_required(reader, item, name_key));
        set->counters = read_named_quantities(reader, json_get(item, "counters"));
    }
    return sets;
}

/* Of a slice or a device. False if it does not say. */
static bool read_reach(struct reader *reader, struct json value, struct device_spec *device)
{
    struct json name, selector, all;
    READ_FIELDS(reader, value, {"nodeName", &name}, {"nodeSelector", &selector}, {"allNodes", &all});
    device->node = read_symbol(reader, name);
    if (!device->node)
        device->nodes = read_node_selector(reader, selector);
    if (device->nodes.present && device->nodes.any.count != 1)
        reader_refuse(reader, selector, "needs exactly one of nodeSelectorTerms");
    return device->node || device->nodes.present || read_boolean(reader, all, false);
}

static void read_traits(struct reader *reader, struct json attributes, struct json capacities, symbol driver,
                        struct device_spec *device)
{
    attributes = read_at_most(reader, read_map(reader, attributes), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, device->attributes, json_count(attributes));
    JSON_FOR_EACH_MEMBER (member, attributes) {
        struct device_attribute attribute = {0};
        split_name(reader, json_key(member), driver, &attribute.domain, &attribute.name);
        if (read_attribute(reader, member, &attribute))
            *SLICE_PUSH(device->attributes) = attribute;
        else
            device->is_unsupported = true;
    }
    capacities = read_at_most(reader, read_map(reader, capacities), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, device->capacities, json_count(capacities));
    JSON_FOR_EACH_MEMBER (member, capacities) {
        struct device_capacity *capacity = SLICE_PUSH(device->capacities);
        capacity->key = arena_symbol(reader->arena, json_key(member));
        split_name(reader, json_key(member), driver, &capacity->domain, &capacity->name);
        read_capacity(reader, member, capacity);
    }
}

static void read_device(struct reader *reader, struct json value, symbol driver, struct device_spec *device)
{
    struct json attributes, capacities, consumes, taints, binding, failure, shareable, binds, mappings, resources;
    READ_FIELDS(reader, value, {"attributes", &attributes}, {"capacity", &capacities}, {"consumesCounters", &consumes},
                {"taints", &taints}, {"bindingConditions", &binding}, {"bindingFailureConditions", &failure},
                {"allowMultipleAllocations", &shareable}, {"bindsToNode", &binds},
                {"nodeAllocatableResourceMappings", &mappings}, {"nodeAllocatableResources", &resources});
    device->name = read_symbol(reader, read_required(reader, value, "name"));
    device->is_unsupported |= json_count(mappings) || json_count(resources);
    read_traits(reader, attributes, capacities, driver, device);
    device->consumes = read_counter_sets(reader, consumes, "counterSet");
    taints = read_at_most(reader, read_list(reader, taints), DEVICE_LIST_MAX);
    SLICE_RESERVE(reader->arena, device->taints, json_count(taints));
    JSON_FOR_EACH (item, taints)
        device->taints.count += read_device_taint(reader, item, &device->taints.items[device->taints.count]);
    device->binding_conditions = read_symbols(reader, binding);
    device->binding_failure_conditions = read_symbols(reader, failure);
    device->is_shareable = read_boolean(reader, shareable, false);
    device->binds_to_node = read_boolean(reader, binds, false);
}

static size_t counter_sets_bytes(struct json list)
{
    size_t bytes = 0;
    JSON_FOR_EACH (set, list)
        bytes += sizeof(struct counter_set) + sizeof(symbol) +
                 json_count(json_get(set, "counters")) * (sizeof(struct named_quantity) + sizeof(symbol));
    return bytes;
}

/* Slices are most of a large cluster's memory, so the usual ones get a block of just their size. */
static size_t slice_bytes(struct json devices, struct json shared)
{
    size_t entry = SYMBOLS_OF_ENTRY * sizeof(symbol);
    size_t bytes = SYMBOLS_OF_SLICE * sizeof(symbol) + counter_sets_bytes(shared);
    JSON_FOR_EACH (device, devices)
        bytes += sizeof(struct device_spec) + entry +
                 json_count(json_get(device, "attributes")) * (sizeof(struct device_attribute) + entry) +
                 json_count(json_get(device, "capacity")) * (sizeof(struct device_capacity) + entry) +
                 counter_sets_bytes(json_get(device, "consumesCounters"));
    return MIN(bytes, 1 << 20);
}

void read_resource_slice(struct reader *reader, void *spec)
{
    struct resource_slice_spec *slice = spec;
    struct json fields = read_required(reader, reader->root, "spec"), devices, counters, per_device;
    READ_FIELDS(reader, fields, {"devices", &devices}, {"sharedCounters", &counters},
                {"perDeviceNodeSelection", &per_device});
    devices = read_at_most(reader, read_list(reader, devices), SLICE_DEVICES_MAX);
    arena_reserve(reader->arena, slice_bytes(devices, counters));
    slice->driver = read_symbol(reader, read_required(reader, fields, "driver"));
    struct json pool = read_required(reader, fields, "pool");
    slice->pool = read_symbol(reader, read_required(reader, pool, "name"));
    slice->generation = read_integer(reader, json_get(pool, "generation"), 0, INT64_MAX, 0);
    slice->slice_count = read_integer(reader, read_required(reader, pool, "resourceSliceCount"), 1, INT64_MAX, 1);
    slice->counter_sets = read_counter_sets(reader, counters, "name");

    struct device_spec common = {0};
    bool is_per_device = read_boolean(reader, per_device, false);
    if (!is_per_device && !read_reach(reader, fields, &common))
        reader_refuse(reader, fields, "needs one of nodeName, nodeSelector, allNodes and perDeviceNodeSelection");
    SLICE_RESERVE(reader->arena, slice->devices, json_count(devices));
    JSON_FOR_EACH (item, devices) {
        struct device_spec *device = SLICE_PUSH(slice->devices);
        *device = common;
        device->is_unsupported = is_per_device && !read_reach(reader, item, device);
        read_device(reader, item, slice->driver, device);
    }
}

static void refuse_unknown(struct reader *reader, struct json unknown)
{
    if (unknown.parser)
        reader_refuse(reader, unknown, "is of a kind that Muster does not support");
}

void read_device_class(struct reader *reader, void *spec)
{
    struct device_class_spec *class = spec;
    struct json selectors, configs, extended, unknown = {0};
    READ_FIELDS(reader, json_get(reader->root, "spec"), {"selectors", &selectors}, {"config", &configs},
                {"extendedResourceName", &extended});
    class->selectors = read_device_selectors(reader, selectors, &unknown);
    class->configs = read_device_configs(reader, configs, &unknown);
    refuse_unknown(reader, unknown);
    g_autofree char *resource = g_strconcat(DEVICE_CLASS_PREFIX, class->meta.name, NULL);
    class->resource = arena_symbol(reader->arena, resource);
    class->extended_resource = read_symbol(reader, extended);
}

void read_device_taint_rule(struct reader *reader, void *spec)
{
    struct device_taint_rule_spec *rule = spec;
    struct json fields = read_required(reader, reader->root, "spec"), selector = json_get(fields, "deviceSelector");
    struct json driver, pool, device, class_name, selectors, unknown = {0};
    READ_FIELDS(reader, selector, {"driver", &driver}, {"pool", &pool}, {"device", &device},
                {"deviceClassName", &class_name}, {"selectors", &selectors});
    rule->selects =
        read_device_taint(reader, read_required(reader, fields, "taint"), &rule->taint) && json_present(selector);
    rule->driver = read_symbol(reader, driver);
    rule->pool = read_symbol(reader, pool);
    rule->device = read_symbol(reader, device);
    rule->class_name = read_symbol(reader, class_name);
    rule->selectors = read_device_selectors(reader, selectors, &unknown);
    refuse_unknown(reader, unknown);
}
