/* Functions of whole lists, and of lists taken as sets. */
#include "cel/internal.h"

enum { FIRST, LAST };

static struct cel_value is_sorted(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    for (uint32_t i = 1; i < list.count && cel_charge(call->run, 1); i++) {
        struct cel_value order = cel_compare(call->run, list.items[i - 1], list.items[i]);
        if (order.kind == CEL_ERROR || order.integer > 0)
            return order.kind == CEL_ERROR ? order : cel_bool(false);
    }
    return cel_bool(true);
}

static struct cel_value sum(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    struct cel_value total = {list.count ? list.items[0].kind : CEL_INT, .billionths = 0};
    for (uint32_t i = 0; i < list.count && total.kind != CEL_ERROR && cel_charge(call->run, 1); i++)
        total = cel_add(call->run, total, list.items[i]);
    return call->run->halted ? cel_halted(call->run) : total;
}

static struct cel_value extreme(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    if (!list.count)
        return cel_error(call->run, "%s called on empty list", call->variant < 0 ? "min" : "max");
    struct cel_value best = list.items[0];
    for (uint32_t i = 0; i < list.count && cel_charge(call->run, 1); i++) {
        struct cel_value order = cel_compare(call->run, list.items[i], best);
        if (order.kind == CEL_ERROR)
            return order;
        if (order.integer == call->variant)
            best = list.items[i];
    }
    return best;
}

static struct cel_value index_of(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    for (uint32_t i = 0; i < list.count; i++) {
        uint32_t at = call->variant == FIRST ? i : list.count - 1 - i;
        if (cel_equal(call->run, list.items[at], call->args[1]))
            return cel_int(at);
    }
    return cel_int(-1);
}

static struct cel_value end_item(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    return list.count ? cel_some(call->run, list.items[call->variant == FIRST ? 0 : list.count - 1]) : cel_none();
}

static struct cel_value unwrap(const struct cel_call *call)
{
    struct cel_value list = call->args[0];
    struct cel_builder present = {CEL_LIST};
    for (uint32_t i = 0; i < list.count && cel_charge(call->run, 1); i++) {
        if (list.items[i].kind != CEL_OPTIONAL)
            return cel_error(call->run, "no such overload: unwrap of %s", cel_type_name(list.items[i].kind));
        if (list.items[i].count)
            cel_add_item(call->run, &present, list.items[i].items[0]);
    }
    return cel_built(&present);
}

/* Whether `list` has, or lacks, some item of `other`. */
static bool some_item(struct cel_run *run, struct cel_value list, struct cel_value other, bool has)
{
    for (uint32_t i = 0; i < other.count && cel_charge(run, 1); i++)
        if (cel_list_has(run, list, other.items[i]) == has)
            return true;
    return false;
}

static struct cel_value contains(const struct cel_call *call)
{
    return cel_bool(!some_item(call->run, call->args[0], call->args[1], false));
}

static struct cel_value equivalent(const struct cel_call *call)
{
    return cel_bool(contains(call).boolean && !some_item(call->run, call->args[1], call->args[0], false));
}

static struct cel_value intersects(const struct cel_call *call)
{
    return cel_bool(some_item(call->run, call->args[0], call->args[1], true));
}

const struct cel_overload cel_lists[] = {
    {"isSorted", ".l", is_sorted},
    {"sum", ".l", sum},
    {"min", ".l", extreme, -1},
    {"max", ".l", extreme, 1},
    {"indexOf", ".l*", index_of, FIRST},
    {"lastIndexOf", ".l*", index_of, LAST},
    {"first", ".l", end_item, FIRST},
    {"last", ".l", end_item, LAST},
    {"optional.unwrap", "l", unwrap},
    {"unwrapOpt", ".l", unwrap},
    {"sets.contains", "ll", contains},
    {"sets.equivalent", "ll", equivalent},
    {"sets.intersects", "ll", intersects},
    {0},
};
