/* Decides what a call means: a macro, a function, or something to refuse by name. */
#include "cel/tree.h"

static const struct macro {
    const char *name;
    enum cel_form form;
    uint32_t variables, expressions; /* Its arguments, in that order. */
} macros[] = {
    {"all", CEL_ALL, 1, 1},
    {"all", CEL_ALL, 2, 1},
    {"exists", CEL_EXISTS, 1, 1},
    {"exists", CEL_EXISTS, 2, 1},
    {"exists_one", CEL_EXISTS_ONE, 1, 1},
    {"exists_one", CEL_EXISTS_ONE, 2, 1},
    {"existsOne", CEL_EXISTS_ONE, 1, 1},
    {"existsOne", CEL_EXISTS_ONE, 2, 1},
    {"filter", CEL_FILTER, 1, 1},
    {"map", CEL_TO_LIST, 1, 1},
    {"map", CEL_TO_LIST, 1, 2},
    {"transformList", CEL_TO_LIST, 2, 1},
    {"transformList", CEL_TO_LIST, 2, 2},
    {"transformMap", CEL_TO_MAP, 2, 1},
    {"transformMap", CEL_TO_MAP, 2, 2},
    {"transformMapEntry", CEL_TO_ENTRIES, 2, 1},
    {"transformMapEntry", CEL_TO_ENTRIES, 2, 2},
    {"optMap", CEL_OPTIONAL_MAP, 1, 1},
    {"optFlatMap", CEL_OPTIONAL_FLAT_MAP, 1, 1},
    {"or", CEL_OR_ELSE, 0, 1},
    {"orValue", CEL_OR_VALUE, 0, 1},
};

static struct cel_node *take_child(struct cel_node *node, uint32_t i)
{
    struct cel_node **items = node->children.items, *child = items[i];
    memmove(items + i, items + i + 1, (--node->children.count - i) * sizeof *items);
    return child;
}

static const char *expand(struct cel_node *call, enum cel_form form, uint32_t first_variable, uint32_t variables)
{
    call->form = form;
    for (uint32_t i = 0; i < variables; i++) {
        const struct cel_node *variable = take_child(call, first_variable);
        if (variable->form != CEL_NAME || variable->global)
            return "a macro's variable must be a simple name";
        call->variables[i] = variable->value.text;
    }
    return variables == 2 && g_str_equal(call->variables[0], call->variables[1]) ? "a variable is declared twice"
                                                                                 : NULL;
}

static const char *expand_has(struct cel_node *call)
{
    const struct cel_node *field = call->children.items[0];
    if (field->form != CEL_SELECT || field->access != CEL_REQUIRED)
        return "has() takes a field, as in has(a.b)";
    *call = *field;
    call->access = CEL_PRESENCE;
    return NULL;
}

static const char *resolve_function(struct cel_run *run, struct cel_node *call, const char *name, bool method)
{
    call->overloads = cel_find_overloads(run->arena, name, method, call->children.count);
    if (!call->overloads.count)
        return arena_printf(run->arena, "%s: %s",
                            cel_function_exists(name) ? "no such overload" : "unsupported function", name);
    const char *error = NULL;
    if (cel_takes_pattern(call->overloads.items[0])) {
        const struct cel_node *pattern = call->children.items[1];
        if (pattern->form == CEL_LITERAL && pattern->value.kind == CEL_STRING)
            call->pattern = cel_keep_pattern(run, pattern->value, &error);
    }
    return error;
}

const char *cel_resolve_call(struct cel_run *run, struct cel_node *call, const char *name, bool method)
{
    uint32_t count = call->children.count - method;
    if (!method)
        return g_str_equal(name, "has") && count == 1 ? expand_has(call) : resolve_function(run, call, name, false);
    for (const struct macro *macro = macros; macro < macros + G_N_ELEMENTS(macros); macro++)
        if (g_str_equal(macro->name, name) && macro->variables + macro->expressions == count)
            return expand(call, macro->form, 1, macro->variables);

    const struct cel_node *receiver = call->children.items[0];
    if (receiver->form != CEL_NAME)
        return resolve_function(run, call, name, true);
    /* The receiver may be a namespace, as in sets.contains. */
    g_autofree char *qualified = g_strconcat(receiver->value.text, ".", name, NULL);
    if (!cel_function_exists(qualified) && cel_function_exists(name))
        return resolve_function(run, call, name, true);
    take_child(call, 0);
    if (g_str_equal(qualified, "cel.bind") && count == 3)
        return expand(call, CEL_BIND, 0, 1);
    return resolve_function(run, call, qualified, false);
}
