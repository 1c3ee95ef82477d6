/* Walks the tree. An error is a value, which &&, ||, all and exists may overrule; a limit is not. */
#include "cel/tree.h"

struct scope {
    struct cel_run *run;
    const struct cel_variable *variables;
    uint32_t count;
    const struct scope *outer; /* NULL for the caller's variables. */
};

static struct cel_value evaluate(const struct scope *scope, const struct cel_node *node);

static struct cel_value child(const struct scope *scope, const struct cel_node *node, uint32_t i)
{
    return evaluate(scope, node->children.items[i]);
}

/* The value if it is of that kind, or else an error. */
static struct cel_value require(struct cel_run *run, struct cel_value value, enum cel_kind kind)
{
    if (value.kind == kind || value.kind == CEL_ERROR)
        return value;
    return cel_error(run, "no such overload: %s where %s is needed", cel_type_name(value.kind), cel_type_name(kind));
}

static struct cel_value condition(const struct scope *scope, const struct cel_node *node, uint32_t i)
{
    return require(scope->run, child(scope, node, i), CEL_BOOL);
}

static struct cel_value look_up(const struct scope *scope, const struct cel_node *node)
{
    struct cel_run *run = scope->run;
    for (; scope; scope = scope->outer) {
        for (uint32_t i = 0; i < scope->count && !(node->global && scope->outer); i++)
            if (strcmp(scope->variables[i].name, node->value.text) == 0)
                return scope->variables[i].value;
        cel_charge(run, 1 + node->value.count / CEL_BYTES_PER_STEP);
    }
    struct cel_value type = cel_type_named(node->value.text);
    return type.kind == CEL_TYPE ? type : cel_error(run, "no such variable: %.*s", CEL_QUOTED(node->value));
}

static struct cel_value select_field(const struct scope *scope, const struct cel_node *node)
{
    struct cel_value container = child(scope, node, 0);
    return container.kind == CEL_ERROR ? container : cel_access(scope->run, container, node->value, node->access);
}

static struct cel_value call_function(const struct scope *scope, const struct cel_node *node)
{
    struct cel_call call = {scope->run, .pattern = node->pattern};
    for (uint32_t i = 0; i < node->children.count; i++) {
        call.args[i] = child(scope, node, i);
        if (call.args[i].kind == CEL_ERROR)
            return call.args[i];
    }
    return cel_dispatch(node->overloads, &call, node->children.count);
}

static struct cel_value make_container(const struct scope *scope, const struct cel_node *node)
{
    struct cel_builder built = {node->form == CEL_MAKE_MAP ? CEL_MAP : CEL_LIST};
    for (uint32_t i = 0; i < node->children.count && !built.error; i++) {
        struct cel_value key = built.kind == CEL_MAP ? child(scope, node, i++) : cel_null();
        if (key.kind == CEL_ERROR)
            return key;
        struct cel_value value = child(scope, node, i);
        if (node->children.items[i]->if_present) {
            value = require(scope->run, value, CEL_OPTIONAL);
            if (value.kind == CEL_OPTIONAL && !value.count)
                continue;
            value = value.kind == CEL_OPTIONAL ? value.items[0] : value;
        }
        if (built.kind == CEL_MAP)
            cel_add_entry(scope->run, &built, key, value);
        else
            cel_add_item(scope->run, &built, value);
    }
    return cel_built(&built);
}

/* Folds one more operand into a conjunction, or a disjunction if `decisive` is true. Says whether that settles it. */
static bool settle(struct cel_value *result, struct cel_value operand, bool decisive)
{
    bool settled = operand.kind == CEL_BOOL && operand.boolean == decisive;
    if (settled || result->kind != CEL_ERROR)
        *result = operand;
    return settled;
}

static struct cel_value logic(const struct scope *scope, const struct cel_node *node)
{
    struct cel_value result = cel_null();
    for (uint32_t i = 0; i < node->children.count; i++)
        if (settle(&result, condition(scope, node, i), node->form == CEL_OR))
            break;
    return result;
}

static struct cel_value choose(const struct scope *scope, const struct cel_node *node)
{
    struct cel_value test = condition(scope, node, 0);
    return test.kind == CEL_ERROR ? test : child(scope, node, test.boolean ? 1 : 2);
}

static struct cel_value fall_back(const struct scope *scope, const struct cel_node *node)
{
    struct cel_value first = require(scope->run, child(scope, node, 0), CEL_OPTIONAL);
    if (first.kind == CEL_ERROR)
        return first;
    if (node->form == CEL_OR_VALUE)
        return first.count ? first.items[0] : child(scope, node, 1);
    return first.count ? first : require(scope->run, child(scope, node, 1), CEL_OPTIONAL);
}

/* The value may be an error, which then matters only if the body uses it. */
static struct cel_value body_with(const struct scope *scope, const struct cel_node *node, struct cel_value value)
{
    struct cel_variable variable = {node->variables[0], value};
    return child(&(struct scope){scope->run, &variable, 1, scope}, node, 1);
}

static struct cel_value map_optional(const struct scope *scope, const struct cel_node *node)
{
    struct cel_value subject = require(scope->run, child(scope, node, 0), CEL_OPTIONAL);
    if (subject.kind == CEL_ERROR || !subject.count)
        return subject;
    struct cel_value result = body_with(scope, node, subject.items[0]);
    return node->form == CEL_OPTIONAL_MAP ? cel_some(scope->run, result) : require(scope->run, result, CEL_OPTIONAL);
}

/* A macro's walk over a list or a map. */
struct loop {
    const struct cel_node *node;
    struct cel_value range;
    uint32_t next;
    struct cel_variable variables[2];
    struct scope scope;
};

static bool advance(struct loop *loop)
{
    if (loop->next == loop->range.count || loop->scope.run->halted)
        return false;
    uint32_t i = loop->next++;
    bool map = loop->range.kind == CEL_MAP;
    loop->variables[1].value = map ? loop->range.entries[i].value : loop->range.items[i];
    if (map)
        loop->variables[0].value = loop->range.entries[i].key;
    else
        loop->variables[0].value = loop->scope.count == 2 ? cel_int(i) : loop->range.items[i];
    return true;
}

static struct cel_value quantify(struct loop *loop)
{
    bool decisive = loop->node->form == CEL_EXISTS;
    struct cel_value result = cel_bool(!decisive);
    while (advance(loop))
        if (settle(&result, condition(&loop->scope, loop->node, 1), decisive))
            break;
    return result;
}

static struct cel_value exists_one(struct loop *loop)
{
    uint32_t count = 0;
    while (advance(loop)) {
        struct cel_value test = condition(&loop->scope, loop->node, 1);
        if (test.kind == CEL_ERROR)
            return test;
        count += test.boolean;
    }
    return cel_bool(count == 1);
}

static void collect(struct loop *loop, struct cel_builder *built)
{
    const struct cel_node *node = loop->node;
    struct cel_run *run = loop->scope.run;
    struct cel_value first = loop->variables[0].value;
    struct cel_value value = node->form == CEL_FILTER ? first : child(&loop->scope, node, node->children.count - 1);
    if (built->kind == CEL_LIST) {
        cel_add_item(run, built, value);
    } else if (node->form == CEL_TO_MAP) {
        cel_add_entry(run, built, first, value);
    } else if (value.kind != CEL_MAP) {
        built->error = require(run, value, CEL_MAP).text;
    } else {
        for (uint32_t i = 0; i < value.count; i++)
            cel_add_entry(run, built, value.entries[i].key, value.entries[i].value);
    }
}

static struct cel_value transform(struct loop *loop)
{
    const struct cel_node *node = loop->node;
    bool filtered = node->form == CEL_FILTER || node->children.count == 3;
    struct cel_builder built = {node->form == CEL_FILTER || node->form == CEL_TO_LIST ? CEL_LIST : CEL_MAP};
    while (!built.error && advance(loop)) {
        struct cel_value test = filtered ? condition(&loop->scope, node, 1) : cel_bool(true);
        if (test.kind == CEL_ERROR)
            return test;
        if (test.boolean)
            collect(loop, &built);
    }
    return cel_built(&built);
}

static struct cel_value iterate(const struct scope *scope, const struct cel_node *node,
                                struct cel_value (*walk)(struct loop *))
{
    struct loop loop = {node, child(scope, node, 0), .variables = {{node->variables[0]}, {node->variables[1]}}};
    if (loop.range.kind != CEL_LIST && loop.range.kind != CEL_MAP)
        return require(scope->run, loop.range, CEL_LIST);
    loop.scope = (struct scope){scope->run, loop.variables, node->variables[1] ? 2 : 1, scope};
    return walk(&loop);
}

static struct cel_value evaluate(const struct scope *scope, const struct cel_node *node)
{
    if (!cel_charge(scope->run, 1))
        return cel_halted(scope->run);
    switch (node->form) {
    case CEL_LITERAL: return node->value;
    case CEL_NAME: return look_up(scope, node);
    case CEL_SELECT: return select_field(scope, node);
    case CEL_CALL: return call_function(scope, node);
    case CEL_MAKE_LIST:
    case CEL_MAKE_MAP: return make_container(scope, node);
    case CEL_AND:
    case CEL_OR: return logic(scope, node);
    case CEL_CHOICE: return choose(scope, node);
    case CEL_OR_ELSE:
    case CEL_OR_VALUE: return fall_back(scope, node);
    case CEL_BIND: return body_with(scope, node, child(scope, node, 0));
    case CEL_OPTIONAL_MAP:
    case CEL_OPTIONAL_FLAT_MAP: return map_optional(scope, node);
    case CEL_ALL:
    case CEL_EXISTS: return iterate(scope, node, quantify);
    case CEL_EXISTS_ONE: return iterate(scope, node, exists_one);
    case CEL_FILTER:
    case CEL_TO_LIST:
    case CEL_TO_MAP:
    case CEL_TO_ENTRIES: return iterate(scope, node, transform);
    }
    g_assert_not_reached();
}

static struct cel_value run_program(struct cel_run *run, const struct cel_program *program,
                                    const struct cel_variable *variables, uint32_t count)
{
    struct cel_value result = evaluate(&(struct scope){run, variables, count}, program->root);
    return run->halted ? cel_halted(run) : result;
}

struct cel_value cel_evaluate(const struct cel_program *program, const struct cel_variable *variables, uint32_t count,
                              struct arena *scratch)
{
    return run_program(&(struct cel_run){scratch}, program, variables, count);
}

struct cel_value cel_test(const struct cel_program *program, const struct cel_variable *variables, uint32_t count,
                          struct arena *scratch, uint64_t *steps)
{
    struct cel_run run = {scratch};
    struct cel_value result = run_program(&run, program, variables, count);
    *steps = run.steps;
    if (result.kind == CEL_BOOL || result.kind == CEL_ERROR)
        return result;
    return cel_failure(
        arena_printf(scratch, "CEL result of type %s could not be converted to bool", cel_type_name(result.kind)));
}
