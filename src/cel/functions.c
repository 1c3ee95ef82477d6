/* Finds a function's overloads by name when compiling, and chooses among them by the arguments when running. */
#include "cel/internal.h"

static const struct cel_overload *const libraries[] = {
    cel_operators,  cel_conversions, cel_strings, cel_printing,  cel_patterns, cel_containers, cel_lists,
    cel_quantities, cel_versions,    cel_times,   cel_addresses, cel_urls,     cel_formats,
};

static const char letters[CEL_FORMAT + 1] = {
    [CEL_BOOL] = 'b',      [CEL_INT] = 'i',      [CEL_UINT] = 'u',   [CEL_DOUBLE] = 'd',   [CEL_STRING] = 's',
    [CEL_BYTES] = 'y',     [CEL_LIST] = 'l',     [CEL_MAP] = 'm',    [CEL_OPTIONAL] = 'o', [CEL_DURATION] = 'D',
    [CEL_TIMESTAMP] = 'T', [CEL_QUANTITY] = 'Q', [CEL_SEMVER] = 'V', [CEL_IP] = 'I',       [CEL_CIDR] = 'C',
    [CEL_URL] = 'U',       [CEL_FORMAT] = 'F',
};

static bool is_method(const struct cel_overload *overload)
{
    return overload->signature[0] == '.';
}

static const char *parameters(const struct cel_overload *overload)
{
    return overload->signature + is_method(overload);
}

bool cel_function_exists(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        for (const struct cel_overload *row = libraries[i]; row->name; row++)
            if (strcmp(row->name, name) == 0)
                return true;
    return false;
}

cel_overloads cel_find_overloads(struct arena *arena, const char *name, bool method, uint32_t count)
{
    cel_overloads found = {0};
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        for (const struct cel_overload *row = libraries[i]; row->name; row++)
            if (strcmp(row->name, name) == 0 && is_method(row) == method && strlen(parameters(row)) == count)
                *SLICE_APPEND(arena, found) = row;
    return found;
}

static bool fits(const struct cel_overload *overload, const struct cel_value *args)
{
    for (const char *letter = parameters(overload); *letter; letter++, args++)
        if (*letter != '*' && *letter != letters[args->kind])
            return false;
    return true;
}

static struct cel_value no_overload(const char *name, const struct cel_call *call, uint32_t count)
{
    g_autoptr(GString) types = g_string_new(NULL);
    for (uint32_t i = 0; i < count; i++)
        g_string_append(g_string_append(types, i ? ", " : ""), cel_type_name(call->args[i].kind));
    return cel_error(call->run, "no such overload: %s(%s)", name, types->str);
}

struct cel_value cel_dispatch(cel_overloads overloads, struct cel_call *call, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++)
        if (call->args[i].kind == CEL_STRING || call->args[i].kind == CEL_BYTES)
            cel_charge(call->run, call->args[i].count / CEL_BYTES_PER_STEP);
    if (call->run->halted)
        return cel_halted(call->run);
    for (uint32_t i = 0; i < overloads.count; i++) {
        if (fits(overloads.items[i], call->args)) {
            call->variant = overloads.items[i]->variant;
            return overloads.items[i]->function(call);
        }
    }
    return no_overload(overloads.items[0]->name, call, count);
}
