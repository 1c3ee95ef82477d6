#include "api/decode/selectors.h"

const char *const requirement_operator_names[] = {
    [MATCH_IN] = "In",         [MATCH_NOT_IN] = "NotIn",
    [MATCH_EXISTS] = "Exists", [MATCH_DOES_NOT_EXIST] = "DoesNotExist",
    [MATCH_GREATER] = "Gt",    [MATCH_LESS] = "Lt",
};

static bool has_fitting_values(const struct requirement *requirement)
{
    switch (requirement->op) {
    case MATCH_IN:
    case MATCH_NOT_IN: return requirement->values.count > 0;
    case MATCH_EXISTS:
    case MATCH_DOES_NOT_EXIST: return requirement->values.count == 0;
    case MATCH_GREATER:
    case MATCH_LESS: return requirement->values.count == 1;
    }
    return false;
}

/* Operators after `last` are refused. */
static bool read_requirement(struct reader *reader, struct json value, enum requirement_operator last,
                             struct requirement *requirement)
{
    requirement->key = read_symbol(reader, read_required(reader, value, "key"));
    requirement->values = read_symbols(reader, json_get(value, "values"));
    struct json op = read_required(reader, value, "operator");
    for (requirement->op = MATCH_IN; !json_string_is(op, requirement_operator_names[requirement->op]);
         requirement->op++) {
        if (requirement->op == last) {
            reader_expected(reader, op, "an operator that this selector takes");
            return false;
        }
    }
    if (has_fitting_values(requirement))
        return requirement->key;
    reader_refuse(reader, value, "the operator %s cannot take %u values", json_string(op), requirement->values.count);
    return false;
}

void requirements_add(struct arena *arena, requirements *all, enum requirement_operator op, struct label label)
{
    struct requirement *requirement = SLICE_PUSH(*all);
    *requirement = (struct requirement){label.key, op};
    SLICE_RESERVE(arena, requirement->values, 1);
    *SLICE_PUSH(requirement->values) = label.value;
}

static requirements read_equalities(struct reader *reader, struct json map, uint32_t spare)
{
    requirements all;
    labels wanted = read_labels(reader, map);
    SLICE_RESERVE(reader->arena, all, wanted.count + spare);
    SLICE_FOR_EACH (label, wanted)
        requirements_add(reader->arena, &all, MATCH_IN, *label);
    return all;
}

requirements read_label_map(struct reader *reader, struct json map)
{
    return read_equalities(reader, map, 0);
}

struct selector read_selector(struct reader *reader, struct json value, uint32_t spare)
{
    struct json equalities, expressions;
    READ_FIELDS(reader, value, {"matchLabels", &equalities}, {"matchExpressions", &expressions});
    if (json_type(value) != JSON_OBJECT)
        return (struct selector){0};
    expressions = read_list(reader, expressions);
    struct selector selector = {true, read_equalities(reader, equalities, json_count(expressions) + spare)};
    JSON_FOR_EACH (expression, expressions)
        if (!read_requirement(reader, expression, MATCH_DOES_NOT_EXIST, SLICE_PUSH(selector.all)))
            return (struct selector){0};
    return selector;
}

static bool read_expressions(struct reader *reader, struct json list, enum requirement_operator last, requirements *all)
{
    list = read_list(reader, list);
    SLICE_RESERVE(reader->arena, *all, json_count(list));
    JSON_FOR_EACH (expression, list)
        if (!read_requirement(reader, expression, last, SLICE_PUSH(*all)))
            return false;
    return true;
}

/* The API server refuses a malformed term, so one is a problem. A term that it stores and no node can satisfy, such as
 * Gt with a word, only fails alone. */
struct node_term read_node_term(struct reader *reader, struct json value)
{
    struct json expressions, fields;
    READ_FIELDS(reader, value, {"matchExpressions", &expressions}, {"matchFields", &fields});
    struct node_term term;
    if (!read_expressions(reader, expressions, MATCH_LESS, &term.on_labels) ||
        !read_expressions(reader, fields, MATCH_NOT_IN, &term.on_name))
        return (struct node_term){0};
    SLICE_FOR_EACH (field, term.on_name)
        if (field->values.count != 1 || !g_str_equal(symbol_text(field->key), "metadata.name"))
            return (struct node_term){0};
    return term;
}

struct node_selector read_node_selector(struct reader *reader, struct json value)
{
    struct node_selector selector = {.present = json_present(value)};
    struct json terms = read_list(reader, read_member(reader, value, "nodeSelectorTerms"));
    SLICE_RESERVE(reader->arena, selector.any, json_count(terms));
    JSON_FOR_EACH (term, terms)
        *SLICE_PUSH(selector.any) = read_node_term(reader, term);
    return selector;
}
