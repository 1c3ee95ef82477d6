#include "sched/place/words.h"

const char *words_amount(struct arena *arena, symbol resource, int64_t value)
{
    g_autoptr(GString) text = g_string_new(NULL);
    amount_append(text, resource, value);
    const char *slots = value == 1 ? "pod slot" : "pod slots";
    return arena_printf(arena, "%s %s", text->str, resource == resource_pods() ? slots : symbol_text(resource));
}

symbol words_main_resource(const struct draft *draft, const struct podset *podset)
{
    const struct column *columns = draft->indexes->cluster->columns;
    const struct room_demand *main = NULL;
    if (podset->unoffered && podset->unoffered != resource_pods())
        return podset->unoffered;
    SLICE_FOR_EACH (demand, podset->demands) {
        if (room_index_is_accelerator(draft->indexes->rooms, demand->column))
            return columns[demand->column].name;
        if (columns[demand->column].name != resource_pods() &&
            (!main || (wide_int)demand->value * saturate(columns[main->column].total_allocatable) >
                          (wide_int)main->value * saturate(columns[demand->column].total_allocatable)))
            main = demand;
    }
    return main ? columns[main->column].name : SYMBOL_NONE;
}

const char *words_request(struct arena *arena, const struct draft *draft, const struct podset *podset)
{
    symbol main = words_main_resource(draft, podset);
    if (!main)
        return "no resources";
    const char *text = words_amount(arena, main, amounts_get(podset->shape->requests, main));
    SLICE_FOR_EACH (request, podset->shape->requests)
        if (request->name != main && request->name != resource_pods())
            text = arena_printf(arena, "%s, %s", text, words_amount(arena, request->name, request->value));
    return text;
}

const char *words_members(struct arena *arena, const struct podset *podset, uint32_t count)
{
    const char *task = symbol_text(podset->task), *plural = count == 1 ? "" : "s";
    if (g_str_has_suffix(task, "er") || g_str_has_suffix(task, "or")) /* worker, launcher, executor; but not ps. */
        return arena_printf(arena, "%u %s%s", count, task, plural);
    return arena_printf(arena, "%u %s%spod%s", count, task, *task ? " " : "", plural);
}

void words_append_separator(GString *out, uint32_t position, uint32_t count)
{
    if (position > 0)
        g_string_append(out, position + 1 == count ? " and " : ", ");
}
