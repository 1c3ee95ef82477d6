#include "sched/place/words.h"

const char *words_amount(struct arena *arena, symbol resource, int64_t value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    amount_append(text, resource, value);
    return arena_printf(arena, "%s %s", text->str, resource == resource_pods() ? "pod slots" : symbol_text(resource));
}

symbol words_main_resource(const struct sketch *sketch, const struct role *role)
{
    const struct column *columns = sketch->fit->cluster->columns;
    const struct room_demand *main = NULL;
    if (role->unoffered && role->unoffered != resource_pods())
        return role->unoffered;
    SLICE_FOR_EACH (demand, role->demands) {
        if (room_index_is_accelerator(sketch->fit->rooms, demand->column))
            return columns[demand->column].name;
        if (columns[demand->column].name != resource_pods() &&
            (!main || (wide_int)demand->value * saturate(columns[main->column].total_allocatable) >
                          (wide_int)main->value * saturate(columns[demand->column].total_allocatable)))
            main = demand;
    }
    return main ? columns[main->column].name : SYMBOL_NONE;
}

const char *words_request(struct arena *arena, const struct sketch *sketch, const struct role *role)
{
    symbol main = words_main_resource(sketch, role);
    if (!main)
        return "no resources";
    const char *text = words_amount(arena, main, amounts_get(role->shape->requests, main));
    SLICE_FOR_EACH (request, role->shape->requests)
        if (request->name != main && request->name != resource_pods())
            text = arena_printf(arena, "%s, %s", text, words_amount(arena, request->name, request->value));
    return text;
}

const char *words_members(struct arena *arena, const struct role *role, uint32_t count)
{
    const char *task = symbol_text(role->task), *plural = count == 1 ? "" : "s";
    if (g_str_has_suffix(task, "er") || g_str_has_suffix(task, "or")) /* worker, launcher, executor; but not ps. */
        return arena_printf(arena, "%u %s%s", count, task, plural);
    return arena_printf(arena, "%u %s%spod%s", count, task, *task ? " " : "", plural);
}

void words_append_separator(GString *out, uint32_t position, uint32_t count)
{
    if (position > 0)
        g_string_append(out, position + 1 == count ? " and " : ", ");
}
