/* Recursive descent over CEL's grammar. After the first error it sees only the end of the input, and so unwinds. */
#include "cel/lexer.h"
#include "cel/tree.h"

struct parser {
    struct cel_run run;
    const char *text, *error;
    const struct cel_token *token, *end;
    uint32_t depth;
};

static struct cel_node *parse_expression(struct parser *parser);

static void fail_at(struct parser *parser, const struct cel_token *token, const char *problem)
{
    if (!problem)
        return;
    if (!parser->error)
        parser->error = arena_printf(parser->run.arena, "%s (at character %ld)", problem,
                                     g_utf8_pointer_to_offset(parser->text, parser->text + token->offset) + 1);
    parser->token = parser->end;
}

static void fail(struct parser *parser, const char *problem)
{
    fail_at(parser, parser->token, problem);
}

static bool is_mark(const struct cel_token *token, const char *mark)
{
    return token->kind == CEL_TOKEN_MARK && g_str_equal(token->text, mark);
}

static bool take(struct parser *parser, const char *mark)
{
    bool found = is_mark(parser->token, mark);
    parser->token += found;
    return found;
}

static void expect(struct parser *parser, const char *mark)
{
    if (!take(parser, mark) && !parser->error)
        fail(parser, arena_printf(parser->run.arena, "expected '%s'", mark));
}

static void adopt(struct parser *parser, struct cel_node *parent, struct cel_node *child)
{
    *SLICE_APPEND(parser->run.arena, parent->children) = child;
    parent->height = MAX(parent->height, child->height + 1);
    if (parent->height >= CEL_HEIGHT_MAX)
        fail(parser, "expression is nested too deeply");
}

static struct cel_node *make(struct parser *parser, enum cel_form form, struct cel_node *first_child)
{
    struct cel_node *node = ARENA_NEW(parser->run.arena, struct cel_node, 1);
    node->form = form;
    if (first_child)
        adopt(parser, node, first_child);
    return node;
}

static struct cel_node *make_literal(struct parser *parser, struct cel_value value)
{
    struct cel_node *node = make(parser, CEL_LITERAL, NULL);
    node->value = value;
    return node;
}

static struct cel_node *make_operation(struct parser *parser, const char *name, struct cel_node *left,
                                       struct cel_node *right)
{
    struct cel_node *node = make(parser, CEL_CALL, left);
    if (right)
        adopt(parser, node, right);
    fail(parser, cel_resolve_call(&parser->run, node, name, false));
    return node;
}

static struct cel_node *parse_call(struct parser *parser, const struct cel_token *name, struct cel_node *receiver)
{
    struct cel_node *call = make(parser, CEL_CALL, receiver);
    if (!take(parser, ")")) {
        do
            adopt(parser, call, parse_expression(parser));
        while (take(parser, ","));
        expect(parser, ")");
    }
    if (!parser->error)
        fail_at(parser, name, cel_resolve_call(&parser->run, call, name->text, receiver));
    return call;
}

static struct cel_node *parse_container(struct parser *parser, enum cel_form form, const char *closer)
{
    struct cel_node *node = make(parser, form, NULL);
    while (!is_mark(parser->token, closer)) {
        bool if_present = take(parser, "?");
        if (form == CEL_MAKE_MAP) {
            adopt(parser, node, parse_expression(parser));
            expect(parser, ":");
        }
        struct cel_node *item = parse_expression(parser);
        item->if_present = if_present;
        adopt(parser, node, item);
        if (!take(parser, ","))
            break;
    }
    if (!node->children.count)
        take(parser, ",");
    expect(parser, closer);
    return node;
}

static bool starts_negative_number(const struct cel_token *token)
{
    return is_mark(token, "-") && token[1].kind == CEL_TOKEN_LITERAL &&
           (token[1].value.kind == CEL_INT || token[1].value.kind == CEL_DOUBLE);
}

/* The sign is part of the literal, or the least int could not be written. */
static struct cel_node *parse_literal(struct parser *parser)
{
    bool negative = take(parser, "-");
    const struct cel_token *token = parser->token++;
    struct cel_value value = token->value;
    if (value.kind == CEL_INT && value.natural > (uint64_t)INT64_MAX + negative)
        fail_at(parser, token, "number out of range");
    if (negative)
        value = value.kind == CEL_INT ? cel_int((int64_t)-value.natural) : cel_double(-value.real);
    return make_literal(parser, value);
}

static struct cel_node *parse_name(struct parser *parser)
{
    static const char *const reserved[] = {"as",        "break",  "const",  "continue", "else",  "for",
                                           "function",  "if",     "import", "let",      "loop",  "package",
                                           "namespace", "return", "var",    "void",     "while", NULL};
    struct cel_node *node = make(parser, CEL_NAME, NULL);
    node->global = take(parser, ".");
    const struct cel_token *name = parser->token;
    if (name->kind != CEL_TOKEN_NAME || g_strv_contains(reserved, name->text)) {
        fail(parser, "expected an expression");
        return make_literal(parser, cel_null());
    }
    parser->token++;
    node->value = cel_string(name->text);
    return take(parser, "(") ? parse_call(parser, name, NULL) : node;
}

static struct cel_node *parse_primary(struct parser *parser)
{
    if (parser->token->kind == CEL_TOKEN_LITERAL || starts_negative_number(parser->token))
        return parse_literal(parser);
    if (take(parser, "["))
        return parse_container(parser, CEL_MAKE_LIST, "]");
    if (take(parser, "{"))
        return parse_container(parser, CEL_MAKE_MAP, "}");
    if (!take(parser, "("))
        return parse_name(parser);
    struct cel_node *node = parse_expression(parser);
    expect(parser, ")");
    return node;
}

/* The type that a selection such as net.IP names, or null. No type's name has more than three parts. */
static struct cel_value qualified_type(const struct cel_node *select)
{
    const struct cel_node *parent = select->children.items[0];
    const struct cel_node *root = parent->form == CEL_SELECT ? parent->children.items[0] : parent;
    if (root->form != CEL_NAME)
        return cel_null();
    g_autofree char *name = root == parent
                                ? g_strjoin(".", root->value.text, select->value.text, NULL)
                                : g_strjoin(".", root->value.text, parent->value.text, select->value.text, NULL);
    return cel_type_named(name);
}

static struct cel_node *parse_field(struct parser *parser, struct cel_node *container)
{
    bool if_present = take(parser, "?");
    const struct cel_token *name = parser->token;
    if (name->kind != CEL_TOKEN_NAME && name->kind != CEL_TOKEN_QUOTED_NAME) {
        fail(parser, "expected a field's name");
        return container;
    }
    parser->token++;
    if (!if_present && name->kind == CEL_TOKEN_NAME && take(parser, "("))
        return parse_call(parser, name, container);
    struct cel_node *node = make(parser, CEL_SELECT, container);
    node->value = cel_string(name->text);
    node->access = if_present ? CEL_IF_PRESENT : CEL_REQUIRED;
    struct cel_value type = qualified_type(node);
    return type.kind == CEL_TYPE ? make_literal(parser, type) : node;
}

static struct cel_node *parse_member(struct parser *parser)
{
    struct cel_node *node = parse_primary(parser);
    for (;;) {
        if (take(parser, ".")) {
            node = parse_field(parser, node);
        } else if (take(parser, "[")) {
            const char *name = take(parser, "?") ? "[?]" : "[]";
            node = make_operation(parser, name, node, parse_expression(parser));
            expect(parser, "]");
        } else {
            return node;
        }
    }
}

static struct cel_node *parse_unary(struct parser *parser)
{
    const char *mark = is_mark(parser->token, "!") ? "!" : "-";
    bool odd = false; /* Pairs cancel, as in Kubernetes. */
    while (!starts_negative_number(parser->token) && take(parser, mark))
        odd = !odd;
    struct cel_node *operand = parse_member(parser);
    return odd ? make_operation(parser, mark, operand, NULL) : operand;
}

static struct cel_node *parse_binary(struct parser *parser, size_t level)
{
    static const char *const levels[][8] = {{"==", "!=", "<", "<=", ">", ">=", "in"}, {"+", "-"}, {"*", "/", "%"}};
    if (level == G_N_ELEMENTS(levels))
        return parse_unary(parser);
    struct cel_node *node = parse_binary(parser, level + 1);
    while (parser->token->kind == CEL_TOKEN_MARK && g_strv_contains(levels[level], parser->token->text)) {
        const char *name = parser->token++->text;
        node = make_operation(parser, name, node, parse_binary(parser, level + 1));
    }
    return node;
}

static struct cel_node *parse_logic(struct parser *parser, enum cel_form form)
{
    struct cel_node *chain = NULL;
    for (;;) {
        struct cel_node *operand = form == CEL_OR ? parse_logic(parser, CEL_AND) : parse_binary(parser, 0);
        bool more = take(parser, form == CEL_OR ? "||" : "&&");
        if (!chain && !more)
            return operand;
        chain = chain ? chain : make(parser, form, NULL);
        adopt(parser, chain, operand);
        if (!more)
            return chain;
    }
}

static struct cel_node *parse_expression(struct parser *parser)
{
    if (parser->depth++ > CEL_DEPTH_MAX)
        fail(parser, "expression is nested too deeply");
    struct cel_node *node = parse_logic(parser, CEL_OR);
    if (take(parser, "?")) {
        node = make(parser, CEL_CHOICE, node);
        adopt(parser, node, parse_logic(parser, CEL_OR));
        expect(parser, ":");
        adopt(parser, node, parse_expression(parser));
    }
    parser->depth--;
    return node;
}

const struct cel_program *cel_compile(struct arena *arena, const char *text, const char **error)
{
    return cel_compile_sized(arena, text, strlen(text), error);
}

const struct cel_program *cel_compile_sized(struct arena *arena, const char *text, size_t bytes, const char **error)
{
    if (bytes > CEL_TEXT_BYTES_MAX || !cel_is_utf8(cel_text(text, bytes))) {
        *error = bytes > CEL_TEXT_BYTES_MAX ? "expression is too long" : "expression is not UTF-8";
        return NULL;
    }
    g_autoptr(GArray) tokens = g_array_new(false, false, sizeof(struct cel_token));
    const char *problem = cel_tokenize(arena, cel_text(text, bytes), tokens);
    struct cel_token *last = &g_array_index(tokens, struct cel_token, tokens->len - 1);
    last->kind = CEL_TOKEN_END;
    struct parser parser = {{arena}, text, .token = &g_array_index(tokens, struct cel_token, 0), .end = last};
    fail_at(&parser, last, problem);

    struct cel_program *program = ARENA_NEW(arena, struct cel_program, 1);
    program->root = parse_expression(&parser);
    if (parser.token != last)
        fail(&parser, "expected an operator or the end");
    *error = parser.error;
    return parser.error ? NULL : program;
}
