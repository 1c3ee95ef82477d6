#include "api/selector_text.h"

#include "base/error.h"

#include <string.h>

#define WORD G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./"

struct scanner {
    struct arena *arena;
    const char *at;
};

static bool take(struct scanner *scanner, const char *token)
{
    scanner->at += strspn(scanner->at, " \t");
    if (strncmp(scanner->at, token, strlen(token)) != 0)
        return false;
    scanner->at += strlen(token);
    return true;
}

static symbol take_word(struct scanner *scanner)
{
    take(scanner, "");
    g_autofree char *word = g_strndup(scanner->at, strspn(scanner->at, WORD));
    scanner->at += strlen(word);
    return arena_symbol(scanner->arena, word);
}

/* One more than the commas before `end`. */
static uint32_t count_items(const char *at, char end)
{
    uint32_t count = 1;
    for (; *at && *at != end; at++)
        count += *at == ',';
    return count;
}

static bool take_set(struct scanner *scanner, symbols *values)
{
    if (!take(scanner, "("))
        return false;
    SLICE_RESERVE(scanner->arena, *values, count_items(scanner->at, ')'));
    do
        *SLICE_PUSH(*values) = take_word(scanner);
    while (take(scanner, ","));
    return take(scanner, ")");
}

static bool take_requirement(struct scanner *scanner, struct requirement *requirement)
{
    static const struct {
        const char *token;
        enum requirement_operator op;
    } operators[] = {{"==", MATCH_IN},  {"=", MATCH_IN},  {"!=", MATCH_NOT_IN},   {">", MATCH_GREATER},
                     {"<", MATCH_LESS}, {"in", MATCH_IN}, {"notin", MATCH_NOT_IN}};
    requirement->op = take(scanner, "!") ? MATCH_DOES_NOT_EXIST : MATCH_EXISTS;
    if (!(requirement->key = take_word(scanner)))
        return false;
    for (size_t i = 0; requirement->op == MATCH_EXISTS && i < G_N_ELEMENTS(operators); i++) {
        if (!take(scanner, operators[i].token))
            continue;
        requirement->op = operators[i].op;
        if (g_ascii_isalpha(*operators[i].token))
            return take_set(scanner, &requirement->values);
        SLICE_RESERVE(scanner->arena, requirement->values, 1);
        symbol value = *SLICE_PUSH(requirement->values) = take_word(scanner);
        return requirement->op < MATCH_GREATER ||
               g_ascii_string_to_signed(symbol_text(value), 10, INT64_MIN, INT64_MAX, NULL, NULL);
    }
    return true;
}

bool selector_text_parse(struct arena *arena, const char *text, requirements *all, GError **error)
{
    struct scanner scanner = {arena, text + strspn(text, " \t")};
    SLICE_RESERVE(arena, *all, count_items(text, '\0'));
    bool sound = true;
    for (bool more = *scanner.at; more; more = sound && take(&scanner, ","))
        sound = take_requirement(&scanner, SLICE_PUSH(*all));
    if (sound && !*scanner.at)
        return true;
    return error_set(error, "\"%s\" is not a label selector such as pool=gpu,zone in (a,b): see character %td", text,
                     scanner.at - text + 1);
}

void selector_text_append(GString *out, requirements all)
{
    static const char *const signs[] = {
        [MATCH_IN] = "=",      [MATCH_NOT_IN] = "!=", [MATCH_EXISTS] = "", [MATCH_DOES_NOT_EXIST] = "",
        [MATCH_GREATER] = ">", [MATCH_LESS] = "<"};
    SLICE_FOR_EACH (requirement, all) {
        bool is_set = requirement->values.count > 1;
        const char *set_sign = requirement->op == MATCH_IN ? " in (" : " notin (";
        g_string_append_printf(out, "%s%s%s%s", requirement == all.items ? "" : ",",
                               requirement->op == MATCH_DOES_NOT_EXIST ? "!" : "", symbol_text(requirement->key),
                               is_set ? set_sign : signs[requirement->op]);
        SLICE_FOR_EACH (value, requirement->values)
            g_string_append_printf(out, "%s%s", value == requirement->values.items ? "" : ",", symbol_text(*value));
        g_string_append(out, is_set ? ")" : "");
    }
}
