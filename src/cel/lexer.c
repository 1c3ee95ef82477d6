#include "cel/lexer.h"

#include "cel/internal.h"

#include <errno.h>
#include <math.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

struct lexer {
    struct arena *arena;
    const char *at, *end;
};

static const char *copy(struct lexer *lexer, const char *text, size_t bytes)
{
    return memcpy(arena_alloc(lexer->arena, bytes + 1), text, bytes);
}

static void skip_blanks(struct lexer *lexer)
{
    for (;;) {
        lexer->at += strspn(lexer->at, " \t\n\f\r");
        if (strncmp(lexer->at, "//", 2) != 0)
            return;
        while (lexer->at < lexer->end && *lexer->at != '\n')
            lexer->at++;
    }
}

/* Past a fraction and an exponent, if they come next. */
static const char *skip_real_part(const char *at)
{
    if (at[0] == '.' && g_ascii_isdigit(at[1]))
        at += 1 + strspn(at + 1, DIGITS);
    if (*at != 'e' && *at != 'E')
        return at;
    const char *exponent = at + 1 + (at[1] == '+' || at[1] == '-');
    return g_ascii_isdigit(*exponent) ? exponent + strspn(exponent, DIGITS) : at;
}

static const char *read_number(struct lexer *lexer, struct cel_token *token)
{
    const char *start = lexer->at, *point = start + strspn(start, DIGITS);
    lexer->at = skip_real_part(point);
    if (lexer->at != point) {
        token->value = cel_double(g_ascii_strtod(start, NULL));
        return isinf(token->value.real) ? "number out of range" : NULL;
    }
    char *end;
    errno = 0;
    token->value = cel_uint(g_ascii_strtoull(start, &end, g_str_has_prefix(start, "0x") ? 16 : 10));
    bool natural = *end == 'u' || *end == 'U';
    token->value.kind = natural ? CEL_UINT : CEL_INT;
    lexer->at = end + natural;
    return errno ? "number out of range" : NULL;
}

static bool read_digits(struct lexer *lexer, int count, int base, gunichar *code)
{
    for (*code = 0; count > 0; count--, lexer->at++) {
        int digit = g_ascii_xdigit_value(*lexer->at);
        if (digit < 0 || digit >= base)
            return false;
        *code = *code * base + digit;
    }
    return true;
}

/* What follows a backslash. */
static bool read_escape(struct lexer *lexer, bool bytes, gunichar *code)
{
    static const char names[] = "abfnrtv\\?\"'`", meanings[] = "\a\b\f\n\r\t\v\\?\"'`";
    char first = *lexer->at;
    if (!first)
        return false;
    if (first >= '0' && first <= '3')
        return read_digits(lexer, 3, 8, code);
    lexer->at++;
    if (first == 'x' || first == 'X')
        return read_digits(lexer, 2, 16, code);
    if (first == 'u' || first == 'U')
        return !bytes && read_digits(lexer, first == 'u' ? 4 : 8, 16, code) && g_unichar_validate(*code);
    const char *name = strchr(names, first);
    *code = name ? meanings[name - names] : 0;
    return name;
}

static const char *read_quoted(struct lexer *lexer, bool bytes, bool raw, struct cel_token *token)
{
    const char *quote = lexer->at;
    size_t quotes = quote[1] == quote[0] && quote[2] == quote[0] ? 3 : 1;
    g_autoptr(GString) text = g_string_new(NULL);
    for (lexer->at += quotes; strncmp(lexer->at, quote, quotes) != 0;) {
        char next = *lexer->at++;
        gunichar code;
        if (lexer->at > lexer->end || (quotes == 1 && (next == '\n' || next == '\r')))
            return "unterminated string";
        if (next == '\r') {
            lexer->at += *lexer->at == '\n';
            g_string_append_c(text, '\n');
        } else if (next != '\\' || raw) {
            g_string_append_c(text, next);
        } else if (!read_escape(lexer, bytes, &code)) {
            return "invalid escape";
        } else if (bytes) {
            g_string_append_c(text, (char)code);
        } else {
            g_string_append_unichar(text, code);
        }
    }
    lexer->at += quotes;
    token->value = cel_text(copy(lexer, text->str, text->len), text->len);
    token->value.kind = bytes ? CEL_BYTES : CEL_STRING;
    return NULL;
}

static void read_word(struct lexer *lexer, struct cel_token *token)
{
    size_t length = strspn(lexer->at, LETTERS DIGITS);
    token->text = copy(lexer, lexer->at, length);
    lexer->at += length;
    if (g_str_equal(token->text, "true") || g_str_equal(token->text, "false"))
        token->value = cel_bool(token->text[0] == 't');
    else if (!g_str_equal(token->text, "null"))
        token->kind = g_str_equal(token->text, "in") ? CEL_TOKEN_MARK : CEL_TOKEN_NAME;
}

static const char *read_quoted_name(struct lexer *lexer, struct cel_token *token)
{
    size_t length = strspn(++lexer->at, LETTERS DIGITS ".-/ ");
    if (length == 0 || lexer->at[length] != '`')
        return "invalid quoted name";
    token->kind = CEL_TOKEN_QUOTED_NAME;
    token->text = copy(lexer, lexer->at, length);
    lexer->at += length + 1;
    return NULL;
}

static const char *read_mark(struct lexer *lexer, struct cel_token *token)
{
    static const char *const marks[] = {"==", "!=", "<=", ">=", "&&", "||", "<", ">", "+", "-", "*", "/",
                                        "%",  "!",  "?",  ":",  ".",  ",",  "(", ")", "[", "]", "{", "}"};
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        if (strncmp(lexer->at, marks[i], strlen(marks[i])) == 0) {
            token->kind = CEL_TOKEN_MARK;
            token->text = marks[i];
            lexer->at += strlen(marks[i]);
            return NULL;
        }
    }
    return "unexpected character";
}

static const char *read_token(struct lexer *lexer, struct cel_token *token)
{
    const char *at = lexer->at;
    token->kind = CEL_TOKEN_LITERAL;
    if (g_ascii_isdigit(at[at[0] == '.']))
        return read_number(lexer, token);
    bool bytes = g_ascii_tolower(at[0]) == 'b', raw = g_ascii_tolower(at[bytes]) == 'r';
    if (at[bytes + raw] == '"' || at[bytes + raw] == '\'') {
        lexer->at += bytes + raw;
        return read_quoted(lexer, bytes, raw, token);
    }
    if (!g_ascii_isalpha(*at) && *at != '_')
        return *at == '`' ? read_quoted_name(lexer, token) : read_mark(lexer, token);
    read_word(lexer, token);
    return NULL;
}

const char *cel_tokenize(struct arena *arena, struct cel_value text, GArray *tokens)
{
    struct lexer lexer = {arena, text.text, text.text + text.count};
    for (;;) {
        skip_blanks(&lexer);
        struct cel_token token = {CEL_TOKEN_END, lexer.at - text.text};
        const char *error = lexer.at < lexer.end ? read_token(&lexer, &token) : NULL;
        g_array_append_val(tokens, token);
        if (error || token.kind == CEL_TOKEN_END)
            return error;
    }
}
