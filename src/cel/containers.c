/* Builds lists, maps and optionals, and looks into them. A map is searched in order: a device's are small. */
#include "cel/internal.h"

#include <math.h>

const struct cel_entry *cel_find_entry(struct cel_run *run, struct cel_value map, struct cel_value key)
{
    for (uint32_t i = 0; i < map.count && !run->halted; i++)
        if (cel_equal(run, map.entries[i].key, key))
            return &map.entries[i];
    return NULL;
}

bool cel_list_has(struct cel_run *run, struct cel_value list, struct cel_value item)
{
    for (uint32_t i = 0; i < list.count && !run->halted; i++)
        if (cel_equal(run, list.items[i], item))
            return true;
    return false;
}

static bool is_whole(struct cel_value key)
{
    return cel_is_number(key) && (key.kind != CEL_DOUBLE || key.real == trunc(key.real));
}

static const struct cel_value *find_item(struct cel_value list, struct cel_value key)
{
    if (key.kind == CEL_DOUBLE)
        return key.real >= 0 && key.real < list.count ? &list.items[(uint32_t)key.real] : NULL;
    return key.natural < list.count ? &list.items[key.natural] : NULL; /* A negative int reads as too large. */
}

static const struct cel_value *find_value(struct cel_run *run, struct cel_value map, struct cel_value key)
{
    static const struct cel_value empty = {CEL_MAP};
    const struct cel_entry *entry = cel_find_entry(run, map, key);
    if (entry)
        return &entry->value;
    return map.empty_for_rest ? &empty : NULL;
}

static struct cel_value missing(struct cel_run *run, const char *what, struct cel_value key)
{
    struct cel_value text = key.kind == CEL_BYTES ? cel_null() : cel_to_string(run, key);
    if (text.kind != CEL_STRING)
        text = cel_type(key.kind);
    return cel_error(run, "%s: %.*s", what, CEL_QUOTED(text));
}

struct cel_value cel_access(struct cel_run *run, struct cel_value container, struct cel_value key, enum cel_access how)
{
    if (container.kind == CEL_OPTIONAL) {
        if (!container.count)
            return how == CEL_PRESENCE ? cel_bool(false) : container;
        container = container.items[0];
        how = how == CEL_REQUIRED ? CEL_IF_PRESENT : how;
    }
    bool map = container.kind == CEL_MAP;
    if (!map && container.kind != CEL_LIST)
        return missing(run, "no such key", key);
    if (!map && !is_whole(key))
        return missing(run, "not an index of a list", key);
    const struct cel_value *found = map ? find_value(run, container, key) : find_item(container, key);
    if (how == CEL_PRESENCE)
        return cel_bool(found);
    if (how == CEL_IF_PRESENT)
        return found ? cel_some(run, *found) : cel_none();
    return found ? *found : missing(run, map ? "no such key" : "index out of bounds", key);
}

static void *next_slot(struct cel_run *run, struct cel_builder *builder, size_t bytes)
{
    if (builder->count == builder->capacity) {
        uint32_t capacity = MAX(2, 2 * builder->capacity);
        void *larger = cel_alloc(run, capacity * bytes);
        if (!larger) {
            builder->error = run->halted;
            return NULL;
        }
        builder->memory = builder->count ? memcpy(larger, builder->memory, builder->count * bytes) : larger;
        builder->capacity = capacity;
    }
    return (char *)builder->memory + builder->count++ * bytes;
}

static bool accepts(struct cel_builder *builder, struct cel_value value)
{
    if (!builder->error && value.kind == CEL_ERROR)
        builder->error = value.text;
    return !builder->error;
}

void cel_add_item(struct cel_run *run, struct cel_builder *list, struct cel_value item)
{
    struct cel_value *slot = accepts(list, item) ? next_slot(run, list, sizeof *slot) : NULL;
    if (slot)
        *slot = item;
}

void cel_add_entry(struct cel_run *run, struct cel_builder *map, struct cel_value key, struct cel_value value)
{
    if (!accepts(map, key) || !accepts(map, value))
        return;
    if (key.kind != CEL_BOOL && key.kind != CEL_INT && key.kind != CEL_UINT && key.kind != CEL_STRING)
        map->error = cel_error(run, "unsupported key type: %s", cel_type_name(key.kind)).text;
    else if (cel_find_entry(run, cel_built(map), key))
        map->error = missing(run, "repeated key", key).text;
    struct cel_entry *slot = map->error ? NULL : next_slot(run, map, sizeof *slot);
    if (slot)
        *slot = (struct cel_entry){key, value};
}

struct cel_value cel_built(const struct cel_builder *builder)
{
    if (builder->error)
        return cel_failure(builder->error);
    return (builder->kind == CEL_MAP) ? cel_map(builder->memory, builder->count)
                                      : cel_list(builder->memory, builder->count);
}

static struct cel_value subscript(const struct cel_call *call)
{
    return cel_access(call->run, call->args[0], call->args[1], call->variant);
}

static struct cel_value is_in(const struct cel_call *call)
{
    if (call->args[1].kind == CEL_MAP)
        return cel_bool(cel_find_entry(call->run, call->args[1], call->args[0]));
    return cel_bool(cel_list_has(call->run, call->args[1], call->args[0]));
}

static struct cel_value size(const struct cel_call *call)
{
    return cel_int(call->args[0].count);
}

static bool is_zero(struct cel_value value)
{
    switch (value.kind) {
    case CEL_NULL: return true;
    case CEL_BOOL: return !value.boolean;
    case CEL_INT:
    case CEL_UINT: return value.natural == 0;
    case CEL_DOUBLE: return value.real == 0;
    case CEL_STRING:
    case CEL_BYTES:
    case CEL_LIST:
    case CEL_MAP: return value.count == 0;
    case CEL_DURATION: return value.billionths == 0;
    case CEL_TIMESTAMP: return cel_time(CEL_TIMESTAMP, value.billionths - 1).kind == CEL_ERROR; /* The earliest. */
    default: return false;
    }
}

static struct cel_value optional_of(const struct cel_call *call)
{
    return cel_some(call->run, call->args[0]);
}

static struct cel_value optional_unless_zero(const struct cel_call *call)
{
    return is_zero(call->args[0]) ? cel_none() : optional_of(call);
}

static struct cel_value optional_none(const struct cel_call *call G_GNUC_UNUSED)
{
    return cel_none();
}

static struct cel_value has_value(const struct cel_call *call)
{
    return cel_bool(call->args[0].count);
}

static struct cel_value optional_value(const struct cel_call *call)
{
    return call->args[0].count ? call->args[0].items[0] : cel_failure("optional.none() dereference");
}

const struct cel_overload cel_containers[] = {
    {"[]", "**", subscript, CEL_REQUIRED},
    {"[?]", "**", subscript, CEL_IF_PRESENT},
    {"in", "*l", is_in},
    {"in", "*m", is_in},
    {"size", "l", size},
    {"size", ".l", size},
    {"size", "m", size},
    {"size", ".m", size},
    {"size", "y", size},
    {"size", ".y", size},
    {"optional.of", "*", optional_of},
    {"optional.ofNonZeroValue", "*", optional_unless_zero},
    {"optional.none", "", optional_none},
    {"hasValue", ".o", has_value},
    {"value", ".o", optional_value},
    {0},
};
